// The adapter protocol, for a client whose calls block. Each request has a thread of its own.
package sparring

import io.circe.syntax.*
import io.circe.{Decoder, Json, Printer, parser}

import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.CountDownLatch
import scala.collection.concurrent.TrieMap
import scala.io.Source

/** The client under test. Its methods are called concurrently. */
trait Client:
  def connect(params: Json): Unit
  def perform(op: String, params: Json): Json
  def close(): Unit

/** An error that is not the client's. */
class Fault(val kind: String, message: String) extends Exception(message)

def unsupported(what: String): Nothing = throw Fault("unsupported", s"the client has no $what")

extension (json: Json)
  def field[T: Decoder](name: String): T =
    json.hcursor.get[T](name).fold(error => throw Fault("adapter", error.getMessage), identity)

class Host(hello: Json, newClient: () => Client):
  private class Connection:
    val client = newClient()
    private val opened = CountDownLatch(1)
    private var opening: Option[Thread] = None
    private var closing = false

    def open(params: Json): Unit =
      try
        synchronized:
          if closing then throw InterruptedException("closed before it connected")
          opening = Some(Thread.currentThread)
        client.connect(params)
      finally
        synchronized { opening = None }
        opened.countDown()

    def perform(op: String, params: Json): Json =
      opened.await()
      client.perform(op, params)

    def close(): Unit =
      synchronized:
        closing = true
        opening.foreach(_.interrupt())
      opened.await()
      client.close()

  private val connections = TrieMap.empty[String, Connection]
  private val output = System.out
  // A lone surrogate survives only as an escape.
  private val printer = Printer.noSpaces.copy(escapeNonAscii = true)

  /** Answers the driver until stdin ends. */
  def serve(): Unit =
    System.setOut(System.err)
    for line <- Source.fromInputStream(System.in, UTF_8.name).getLines() do
      val request = parser.parse(line).toTry.get
      val (op, name) = (request.field[String]("op"), request.field[Option[String]]("client"))
      // Before the next request is read, since that one may close this client.
      if op == "connect" then connections(name.get) = Connection()
      val connection = name.flatMap(connections.get)
      if op == "release" then name.foreach(connections.remove)
      val params = request.field[Option[Json]]("params").getOrElse(Json.obj())
      Thread(() => respond(request.field[Json]("id"), perform(op, connection, params))).start()
    sys.exit(0)

  private def perform(op: String, connection: Option[Connection], params: Json): Json =
    (op, connection) match
      case ("hello", _)            => hello
      case ("ping" | "release", _) => Json.obj()
      case ("connect", Some(it))   => it.open(params); Json.obj()
      case ("close", Some(it))     => it.close(); Json.obj()
      case (_, Some(it))           => it.perform(op, params)
      case (_, None)               => unsupported(op)

  private def respond(id: Json, result: => Json): Unit =
    // Not NonFatal: a client that overflows its stack must get a verdict too.
    val line =
      try printer.print(Json.obj("id" -> id, "result" -> result))
      catch case error: Throwable => printer.print(Json.obj("id" -> id, "error" -> describe(error)))
    output.println(line)

  private def describe(error: Throwable): Json =
    val kind = error match
      case fault: Fault    => fault.kind
      case _: LinkageError => "adapter"
      case _               => "client"
    val message = Option(error.getMessage).getOrElse(error.toString)
    val cause = Option(error.getCause).fold("")(cause => s" (caused by $cause)")
    Map("kind" -> kind, "type" -> error.getClass.getSimpleName, "message" -> (message + cause)).asJson
