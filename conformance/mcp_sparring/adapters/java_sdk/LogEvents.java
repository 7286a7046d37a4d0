package sparring;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Locale;
import java.util.Map;
import org.slf4j.ILoggerFactory;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOP_FallbackServiceProvider;

/** Turns what is logged through SLF4J into {@code log} events. */
public final class LogEvents extends NOP_FallbackServiceProvider {
    // The SDK logs whole messages, several times each.
    private static final int LONGEST = 65_536;

    @Override
    public ILoggerFactory getLoggerFactory() {
        return EventLogger::new;
    }

    private static final class EventLogger extends LegacyAbstractLogger {
        // Of the libraries under the SDK, only warnings and errors are passed on.
        private final boolean verbose;

        EventLogger(String name) {
            this.name = name;
            verbose = name.startsWith("io.modelcontextprotocol.");
        }

        @Override
        protected void handleNormalizedLoggingCall(
                Level level, Marker marker, String pattern, Object[] arguments, Throwable error) {
            var text = new StringWriter().append(MessageFormatter.basicArrayFormat(pattern, arguments));
            if (error != null) {
                error.printStackTrace(new PrintWriter(text.append('\n')));
            }
            String word = level == Level.WARN ? "warning" : level.name().toLowerCase(Locale.ROOT);
            text.getBuffer().setLength(Math.min(text.getBuffer().length(), LONGEST));
            Protocol.emitForAll("log", Map.of("text", text.toString(), "level", word));
        }

        @Override protected String getFullyQualifiedCallerName() { return null; }
        @Override public boolean isTraceEnabled() { return verbose; }
        @Override public boolean isDebugEnabled() { return verbose; }
        @Override public boolean isInfoEnabled() { return verbose; }
        @Override public boolean isWarnEnabled() { return true; }
        @Override public boolean isErrorEnabled() { return true; }
    }
}
