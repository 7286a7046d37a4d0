// The adapter for sttp-ai. Its users make one chimp client for a server, and give an agent the tools of all.
package sparring

import chimp.client.McpClient
import chimp.client.transport.{ClientHttpTransport, ClientStdioTransport, ClientTransport}
import chimp.protocol.{Implementation, ProtocolVersion}
import io.circe.Json
import io.circe.syntax.*
import sttp.ai.core.agent.mcp.McpTools
import sttp.client4.{DefaultSyncBackend, SyncBackend}
import sttp.model.Uri
import sttp.shared.Identity

import java.io.FileInputStream
import java.security.KeyStore
import java.security.cert.CertificateFactory
import javax.net.ssl.{SSLContext, TrustManagerFactory}
import scala.concurrent.duration.*
import scala.util.Using

@main def serveSttpAi(release: String): Unit =
  sys.env.get("SSL_CERT_FILE").foreach(trust)
  // Loading these classes takes seconds, which must not fall into a case.
  for form <- Seq(None, Some("strict")) do Model.offered(Nil, form)
  val http = DefaultSyncBackend()
  val hello = Json.obj(
    "protocol" -> 1.asJson,
    "name" -> "sttp-ai".asJson,
    "version" -> release.asJson,
    "transports" -> List("stdio", "http").asJson,
    "revisions" -> ProtocolVersion.values.toList.map(_.name).asJson,
    "features" -> List("multi-server", "prefix", "refresh", "rendered", "schema-forms", "timeout").asJson
  )
  Host(hello, () => SttpAi(http)).serve()

class SttpAi(http: SyncBackend) extends Client:
  private var transports = Vector.empty[ClientTransport[Identity]]
  private var clients = Vector.empty[(McpClient[Identity], Option[String])]
  private var connected = false
  @volatile private var loaded: Option[Tools] = None

  def connect(params: Json): Unit =
    val timeout = params.field[Json]("timeouts").field[Double]("request").seconds
    for server <- params.field[List[Json]]("servers") do
      transports :+= transport(server, timeout)
      val client = McpClient[Identity](transports.last, Implementation("sttp-ai", "1"))
      clients :+= (client, server.field[Option[String]]("prefix"))
    connected = true

  private def transport(server: Json, timeout: FiniteDuration): ClientTransport[Identity] =
    if server.field[String]("transport") == "stdio" then
      val command = server.field[String]("command") :: server.field[Option[List[String]]]("args").getOrElse(Nil)
      val env = server.field[Option[Map[String, String]]]("env").getOrElse(Map.empty)
      ClientStdioTransport(command, env, timeout = timeout)
    else if timeout < ClientTransport.defaultTimeout then unsupported("setting for the time-out over HTTP")
    else ClientHttpTransport[Identity](http, Uri.unsafeParse(server.field[String]("url")))

  def perform(op: String, params: Json): Json = op match
    case "list_tools" =>
      Json.obj("tools" -> Model.offered(tools, params.field[Option[String]]("form")).asJson)
    case "call_tool" =>
      val arguments = params.field[Option[Json]]("arguments").getOrElse(Json.obj())
      val rendered = Model.call(tools, params.field[String]("name"), arguments)
      Json.obj("content" -> Json.arr(), "rendered" -> rendered.asJson)
    case "manage" if params.field[String]("action") == "refresh" =>
      load()
      Json.obj()
    case _ => unsupported(op)

  // A client's close is its transport's, and a failed handshake leaves its caller only the transport.
  def close(): Unit = transports.foreach(_.close())

  /** An agent keeps the tools that it was built with. */
  private def tools: Tools = synchronized(loaded.getOrElse(load()))

  private def load(): Tools =
    if !connected then throw Fault("client", "the client did not connect")
    loaded = Some(clients.flatMap((client, prefix) => McpTools.fromClient[Identity](client, prefix)))
    loaded.get

/** The JVM does not read SSL_CERT_FILE. */
private def trust(file: String): Unit =
  val store = KeyStore.getInstance(KeyStore.getDefaultType)
  store.load(null, null)
  Using
    .resource(FileInputStream(file))(CertificateFactory.getInstance("X.509").generateCertificates)
    .forEach(certificate => store.setCertificateEntry(store.size.toString, certificate))
  val managers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm)
  managers.init(store)
  val context = SSLContext.getInstance("TLS")
  context.init(null, managers.getTrustManagers, null)
  SSLContext.setDefault(context)
