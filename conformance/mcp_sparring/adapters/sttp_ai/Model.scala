// What a model would get from sttp-ai's agents, with no model and no network.
package sparring

import io.circe.syntax.*
import io.circe.{Json, parser}
import sttp.ai.claude.agent.ClaudeAgent
import sttp.ai.claude.config.ClaudeConfig
import sttp.ai.core.agent.*
import sttp.ai.openai.agent.OpenAIAgent
import sttp.client4.testing.SyncBackendStub
import sttp.client4.{Backend, StringBody}
import sttp.monad.{IdentityMonad, MonadError}
import sttp.shared.Identity

type Tools = Seq[AgentTool[Identity, ?]]

given MonadError[Identity] = IdentityMonad

object Model:
  /** The tools in an agent's first request: OpenAI's for `strict`, and otherwise Claude's. */
  def offered(tools: Tools, form: Option[String]): List[Json] =
    if form.contains("strict") then
      firstRequest(OpenAIAgent.synchronous("none", "none").tools(tools).build)
        .map(tool => item(tool.field[Json]("function"), "parameters"))
    else
      firstRequest(ClaudeAgent.synchronous(ClaudeConfig("none"), "none").tools(tools).build)
        .map(item(_, "input_schema"))

  /** The text that the agent's loop hands back when a model calls `name`. */
  def call(tools: Tools, name: String, arguments: Json): String =
    // The default handler makes text of most exceptions too, and then nothing tells them from results.
    val config = AgentConfig[Identity](userTools = tools, exceptionHandler = ExceptionHandler.propagateAll)
    val model = OneCall(tools, ToolCall("call", name, arguments.noSpaces))
    Agent[Identity](model, config).run("")(SyncBackendStub).toolCalls.head.output

  private class OneCall(val tools: Tools, call: ToolCall) extends AgentBackend[Identity]:
    private val turns =
      Iterator(AgentResponse("", Seq(call), StopReason.ToolUse), AgentResponse("", Nil, StopReason.EndTurn))
    def systemPrompt = None
    def sendRequest(history: ConversationHistory, http: Backend[Identity], offer: Boolean, at: IterationInfo) =
      turns.next()

  private class Sent(val body: String) extends Exception

  private def firstRequest(agent: Agent[Identity]): List[Json] =
    val http = SyncBackendStub.whenAnyRequest.thenRespondF: request =>
      throw Sent(request.body.asInstanceOf[StringBody].s)
    try
      agent.run("")(http)
      throw Fault("adapter", "the agent sent its model no request")
    catch
      case sent: Sent => parser.parse(sent.body).toTry.get.field[Option[List[Json]]]("tools").getOrElse(Nil)

  private def item(tool: Json, schema: String): Json =
    val keys = Map("name" -> "name", "description" -> "description", "inputSchema" -> schema)
    keys.view.mapValues(tool.field[Option[Json]](_)).toMap.asJson
