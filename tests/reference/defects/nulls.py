from reference.calls import Arguments, Call
from reference.defects import defect
from reference.errors import ClientError


@defect(
    "drops-every-null",
    proves=["nulls/required-null-arrives", "nulls/optional-null-*"],
    on=Arguments,
    policies={"nulls": "drop-optional"},
)
class DropsEveryNull:
    def prepare(self, tool, arguments):
        return arguments and {key: value for key, value in arguments.items() if value is not None}


@defect("compacts-lists", proves=["nulls/nested-null-arrives"], on=Arguments)
class CompactsLists:
    def prepare(self, tool, arguments):
        return {k: list(filter(None, v)) if isinstance(v, list) else v for k, v in arguments.items()}


@defect("drops-falsy-values", proves=["nulls/empty-values-arrive"], on=Arguments)
class DropsFalsyValues:
    def prepare(self, tool, arguments):
        return {key: value for key, value in arguments.items() if value}


@defect("reads-numbers-in-strings", proves=["nulls/values-keep-their-types"], on=Arguments)
class ReadsNumbersInStrings:
    def prepare(self, tool, arguments):
        return {key: int(value) if str(value).isdigit() else value for key, value in arguments.items()}


@defect("fills-in-nulls", proves=["nulls/no-null-is-invented"], on=Arguments)
class FillsInNulls:
    def prepare(self, tool, arguments):
        return dict.fromkeys(tool["inputSchema"].get("properties", {})) | (arguments or {})


@defect("adds-a-dummy-argument", proves=["nulls/call-without-arguments-arrives"], on=Arguments)
class AddsADummyArgument:
    def prepare(self, tool, arguments):
        return arguments or {"input": ""}


@defect("keeps-only-plain-names", proves=["nulls/argument-arrives-named-like-*"], on=Arguments)
class KeepsOnlyPlainNames:
    def prepare(self, tool, arguments):
        return {key: value for key, value in arguments.items() if key.isalpha() and key != "config"}


@defect("strips-undeclared-keys", proves=["nulls/undeclared-argument-arrives"], on=Arguments)
class StripsUndeclaredKeys:
    def prepare(self, tool, arguments):
        return {key: value for key, value in arguments.items() if key in tool["inputSchema"]["properties"]}


@defect(
    "needs-arguments",
    proves=["nulls/no-null-is-invented", "nulls/call-without-arguments-arrives"],
    on=Arguments,
)
class NeedsArguments:
    def prepare(self, tool, arguments):
        if arguments is None:
            raise ClientError("the arguments are no object")
        return arguments


@defect("null-is-no-object", proves=["nulls/null-arguments"], on=Call, policies={"null-arguments": "sent"})
class NullIsNoObject:
    def check_arguments(self, arguments):
        if not isinstance(arguments, dict):
            raise ClientError("the arguments are no object")
