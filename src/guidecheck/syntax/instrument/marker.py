"""Walks a shell text, and decides which of its commands get a check."""

import re
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from guidecheck.regex import lazy_regex
from guidecheck.syntax.instrument import answers
from guidecheck.syntax.instrument.answers import ANY, FALSE, NONE, Statuses
from guidecheck.syntax.instrument.chains import CHAINS, Member, Pipeline, pipelines
from guidecheck.syntax.instrument.checks import aside, check
from guidecheck.syntax.instrument.context import Context
from guidecheck.syntax.statements import Edit, ShellCall, source, understood

_SUBSHELLS = {"subshell", "command_substitution", "process_substitution"}
_LOOPS = {"if_statement", "while_statement", "for_statement", "c_style_for_statement", "case_statement"}
_BODIES = {"compound_statement", "do_group", "elif_clause", "else_clause", "case_item", *_LOOPS, *_SUBSHELLS}
_ASSIGNMENTS = {"variable_assignment", "variable_assignments"}
_SIMPLE = {"command", "declaration_command", "unset_command", "test_command", *_ASSIGNMENTS}
_STATEMENTS = {"function_definition", "negated_command", "compound_statement", "subshell", *_SIMPLE, *_LOOPS, *CHAINS}
_SIGNALS = lazy_regex(rb"\b(?:p?kill|killall|trap)\b|cancel|signal")
_MAY_BE_PIPED = {"pipeline", "function_definition", "command_substitution", "process_substitution"}
_WRAPPED = {name: f"__gc_{name}" for name in ("module", "trap", "disown")} | {"ml": "__gc_module"}
_RUNS_SHELL_TEXT = {"eval", "source", "."}
# A check would change what these do, or could never be reached.
_UNCHECKED = {"break", "continue", "return", "exit", ":", "true", "coproc"}
_RESERVED = {"then", "elif", "else", "fi", "do", "done", "esac", "in", "if", "while", "until", "for", "case", "{", "}"}
_CAN_PRECEDE = lazy_regex(rb"(?:^|(?<!\\)\n|[;&]|\btime(?: +-p)?)(?:[ \t]|\\\n)*\Z")
_CAN_FOLLOW = lazy_regex(rb"(?:[ \t]|\\\n)*(?:\\?$|[\n;&|)#`}]|(?:then|do|done|fi|esac|else|elif)\b)")
#: The statuses of a process that was sent HUP, INT, USR1, USR2, TERM or CONT. checks.sh has the same list.
_SIGNALLED = frozenset({129, 130, 138, 140, 143, 146})


def marked(text: str, first_line: int, context: Context) -> "Marker":
    """Return the marker once it has walked the text."""
    marker = Marker(text.encode(), first_line, context, set(context.may_end_false))
    covered: set[int] = set()
    for node in understood(text):
        before = len(marker.edits)
        try:
            if not _CAN_PRECEDE.search(marker.data, max(node.start_byte - 200, 0), node.start_byte):
                raise _Misread
            marker.statement(node, guarded=False)
            covered.update(marker.lines_of(node))
        except _Misread:
            del marker.edits[before:]
    lines = enumerate(text.split("\n"), first_line)
    marker.unchecked |= {number for number, line in lines if line.strip() and number not in covered}
    return marker


class _Misread(Exception):
    """Raised where tree-sitter has begun or ended a command at a place at which bash would not."""


@dataclass
class Marker:
    """Walks a text, and gathers its edits. `guarded` says that the text expects or handles a failure there."""

    data: bytes
    first_line: int
    context: Context
    lenient: set[str]
    edits: list[Edit] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)
    tests: set[str] = field(default_factory=set)
    unchecked: set[int] = field(default_factory=set)
    #: The statuses with which what is being walked may end, though nothing failed.
    answers: Statuses = NONE
    has_background: bool = False

    def insert(self, position: int, text: str) -> None:
        self.edits.append(Edit(position, position, text))

    def line(self, node: Node) -> int:
        return self.first_line + node.start_point.row

    def lines_of(self, node: Node) -> range:
        return range(self.line(node), self.line(node) + source(node).count("\n") + 1)

    def rest(self, position: int) -> str:
        """Return enough of what runs after a position to tell what becomes of a status."""
        return f"{self.data[position : position + 4000].decode(errors='ignore')}\n{self.context.following or ''}"

    def counts(self, node: Node) -> bool:
        return self.context.lines is None or self.line(node) in self.context.lines

    def statement(self, node: Node, guarded: bool) -> None:
        if node.type == "function_definition":
            self.function(node)
        elif node.type not in _STATEMENTS:
            self.inside(node, guarded)
        elif node.next_sibling and node.next_sibling.type == "&":
            self.background(node, node.next_sibling, guarded)
        else:
            self.chain(pipelines(node), guarded)

    def function(self, node: Node) -> None:
        name, body = source(node.child_by_field_name("name") or node), node.child_by_field_name("body")
        is_shared = name in self.context.shared
        self.functions.append(f"{name}:{self.line(body or node)}:{'1' * is_shared}")
        kept, before = self.answers, len(self.edits)
        self.answers = NONE
        self.inside(body or node, guarded=False)
        if self.answers and not (is_shared and re.search(r"\breturn\b", source(node))):
            self.lenient.add(name)
        statements = [each for each in (body or node).named_children if each.type in _STATEMENTS]
        if statements and self.is_test(pipelines(statements[-1])[-1]):
            self.tests.add(name)
        if is_shared:
            del self.edits[before:]
        self.answers = kept

    def background(self, node: Node, ampersand: Node, guarded: bool) -> None:
        """Leave a single command as it is, so that `$!` is its own process, and have its status fetched later."""
        chain, kept = pipelines(node), self.answers
        if guarded or not self.counts(node):
            self.chain(chain, guarded=True)
            return
        self.has_background, self.answers = True, NONE
        self.insert(node.start_byte, f"{aside('__gc_start')}; ")
        self.chain(chain, guarded=False, is_awaited=False)
        signalled = _SIGNALLED if self.may_be_signalled(chain[-1].members[-1]) else NONE
        allowed = ",".join(map(str, [0, *sorted(self.answers | signalled | ({137} if self.context.kills else NONE))]))
        line = self.line(chain[-1].members[-1].node)
        if self.context.tests_waits and re.match(r"\s*.*\$\{?!", self.rest(ampersand.end_byte)):
            allowed = '""'
        self.insert(ampersand.end_byte, f" {aside('__gc_started', line, allowed)}; ")
        self.answers = kept

    def may_be_signalled(self, member: Member) -> bool:
        """Return whether the page may be what signals a command in the background. Otherwise a rank has died."""
        is_launch = bool(member.call and member.call.name in self.context.launchers)
        return not is_launch or self.context.following is not None or bool(_SIGNALS.search(self.data))

    def chain(self, chain: list[Pipeline], guarded: bool, is_awaited: bool = True) -> None:
        for index, pipeline in enumerate(chain):
            is_guarded = guarded or any(each.operator == "||" for each in chain[index:])
            # `x && break` tries x until it works.
            is_retried = bool(chain[index + 1 :]) and source(chain[index + 1].members[0].node) == "break"
            is_test = bool(pipeline.operator) and not is_guarded and (is_retried or self.is_test(pipeline))
            self.answers |= {1, 2} if is_test else NONE
            self.pipeline(pipeline, is_guarded or is_test, is_awaited or len(chain) > 1, is_test and not is_retried)

    def is_test(self, pipeline: Pipeline) -> bool:
        found = pipeline.members[-1].call
        return answers.is_test(pipeline) or bool(found and found.words[0] in self.context.tests)

    def pipeline(self, pipeline: Pipeline, guarded: bool, is_awaited: bool, is_test: bool) -> None:
        *early, last = members = pipeline.members
        if not _CAN_FOLLOW.match(self.data, last.end):
            raise _Misread
        rest = self.rest(last.end)
        if re.match(r"[ \t]*\n", rest):
            rest = self.rest(max(part.end_byte for part in (last.node, *last.redirects)))
        provided = NONE if guarded else answers.looked_at(pipeline, rest, self.context.following is not None)
        if self.context.is_meant_to_fail:
            provided = NONE
        elif self.context.is_shown and not guarded:
            provided |= answers.shown(last, rest)
        inner = guarded or pipeline.is_negated or bool(provided)
        opening = len(self.edits)
        self.insert(members[0].node.start_byte, "")
        kept = self.answers
        for index, member in enumerate(early):
            own = provided | answers.early_in_pipeline(member, members[index + 1 :])
            self.piped(member, inner, ANY if guarded or pipeline.is_negated else own)
        self.answers = kept
        if early and not guarded and answers.reads_pipestatus(rest):
            self.answers |= self.piped(last, inner, provided)
            return
        allowed = self.member(last, inner) | provided | answers.of_purge(pipeline)
        if guarded:
            # A condition may be false, but not wrong.
            can_err = answers.is_bracket(last) or (is_test and answers.reads_a_file(last))
            is_watched = can_err and not last.is_silenced and not pipeline.is_negated
            allowed = FALSE if is_watched else ANY
        elif self.is_checked(last):
            self.answers |= allowed
        if is_awaited and allowed != ANY and self.is_checked(last):
            self.edits[opening] = replace(self.edits[opening], text="{ ")
            self.close(last, self.line(members[0].node), allowed, is_fatal=not guarded and not pipeline.operator)

    def piped(self, member: Member, guarded: bool, allowed: Statuses) -> Statuses:
        """Check a command in the subshell that its pipeline gives it. Return the statuses that are answers."""
        timed = re.match(r"(?:time\s+(?:-p\s+)?)?", source(member.node))
        opening = len(self.edits)
        self.insert(member.node.start_byte + (timed.end() if timed else 0), "")
        allowed |= self.member(member, guarded)
        # In a subshell of ours, these would not see the page's jobs and traps.
        if allowed != ANY and self.is_checked(member) and not re.match(r"(?:jobs|trap)\b", source(member.node)):
            self.edits[opening] = replace(self.edits[opening], text="{ ")
            # Nor may that subshell run an ERR trap, or end by `set -e`, where the command alone would not.
            self.insert(
                member.end, f"{' && :' * self.is_program(member)}; {check(self.line(member.node), allowed)}; }}"
            )
        return allowed

    def is_checked(self, member: Member) -> bool:
        """Return whether a command can fail in a way that no check inside it sees."""
        node, found = member.node, member.call
        if not self.counts(node) or node.type == "function_definition":
            return False
        if found and found.words[0] in _UNCHECKED and (found.words[0] not in (":", "true") or not member.redirects):
            return False
        if node.type in _ASSIGNMENTS:
            return bool(member.redirects or re.search(r"\$\(|`", source(node)))
        return bool(member.redirects) or not (node.type in _LOOPS or source(node).startswith("{"))

    def close(self, member: Member, line: int, allowed: Statuses, is_fatal: bool) -> None:
        if self.context.is_posix_errexit and is_fatal and self.is_program(member) and not allowed:
            self.insert(member.end, f' || __gc_failed "$?" {line}; }}')
        else:
            self.insert(member.end, f"; {check(line, allowed, self.has_no_reader(member))}; }}")

    def has_no_reader(self, member: Member) -> bool:
        """Return whether a command starts ranks, and no pipe of the text's can be why one of them got SIGPIPE."""
        if not member.call or member.call.name not in self.context.launchers:
            return False
        node = member.node.parent
        while node and node.type not in _MAY_BE_PIPED:
            node = node.parent
        return node is None and not any(">(" in source(part) for part in member.redirects)

    def is_program(self, member: Member) -> bool:
        return member.node.type in _SIMPLE and not (member.call and self.runs_shell_text(member.call))

    def runs_shell_text(self, found: ShellCall) -> bool:
        name = found.words[0]
        return name in self.context.functions or name in _RUNS_SHELL_TEXT or name.startswith("$")

    def member(self, member: Member, guarded: bool) -> Statuses:
        """Put checks inside a command. Return the statuses with which it may end though nothing failed."""
        node, kept = member.node, self.answers
        if node.type == "negated_command":
            if source(node)[1:2].isspace():
                self.member(Member(node.named_children[0], member.redirects), guarded=True)
            self.answers = kept
            return NONE
        found, self.answers = member.call, NONE
        if found and found.sources[0] in _RESERVED:
            raise _Misread
        # The checks in a function cannot know who calls it, nor can the trap in a subshell.
        is_shielded = guarded and (node.type == "subshell" or bool(found and self.runs_shell_text(found)))
        if is_shielded:
            self.insert(node.start_byte, f"{{ {aside('__gc_guard', 1)}; ")
        opening = len(self.edits)
        self.insert(node.start_byte, "")
        allowed = NONE if self.context.is_meant_to_fail and found else answers.by_design(member)
        allowed |= self.command(member, found, guarded) if found else NONE
        if node.type == "function_definition":
            self.function(node)
        else:
            self.inside(node, guarded or answers.is_bracket(member))
        if node.type in _ASSIGNMENTS or node.type not in _SIMPLE:
            allowed |= self.answers
        for part in member.redirects:
            self.inside(part, guarded)
        if allowed and not guarded and node.type not in _SIMPLE and (file := _input_file(member)):
            # Its status cannot tell a missing file from a test that was false.
            self.edits[opening] = replace(self.edits[opening], text=f"{{ test -e {file}; {check(self.line(node))}; ")
            self.insert(member.end, "; }")
        if found and found.words[0] in ("exit", "return") and not guarded and self.counts(node):
            status = found.sources[1] if found.args and not re.search(r"\$\(|`", found.sources[1]) else '"$?"'
            leaving = aside(f"__gc_{found.words[0]}ing", self.line(node), status)
            self.edits[opening] = replace(self.edits[opening], text=f"{{ {leaving}; ")
            self.insert(member.end, "; }")
        if found and found.words[0] == "wait" and found.args and not guarded:
            self.edits[opening] = replace(self.edits[opening], text="{ ")
            self.insert(member.end, f"; {aside('__gc_collect')}; }}")
        if is_shielded:
            self.insert(member.end, f"; {aside('__gc_guard', -1)}; }}")
        self.answers = kept | (NONE if guarded or node.type in _SIMPLE else self.answers)
        return allowed

    def command(self, member: Member, found: ShellCall, guarded: bool) -> Statuses:
        """Make the edits that a command's name calls for, and return the statuses that are answers from it."""
        name, script = found.words[0], ""
        if name in _WRAPPED and found.start == member.node.start_byte and self.counts(member.node):
            self.insert(found.start, f"{_WRAPPED[name]} ")
        elif name == "eval" and not guarded:
            self.unchecked.update(self.lines_of(member.node))
        elif not guarded:
            edits, script = self.context.copies(found)
            self.edits += edits + self.context.inline(found, member.redirects, self.first_line)
        self.edits += self.context.wrappers(found)
        if name == "trap" and _handles_a_signal(found):
            handler = member.node.children_by_field_name("argument")[found.args[0] == "--"]
            self.insert(handler.start_byte, f"'{aside('__gc_signalled')}; '")
        if name == "trap" and found.args:
            self.handler(member.node.children_by_field_name("argument")[found.args[0] == "--" and len(found.args) > 1])
        if found.words == ("wait",) and found.start == member.node.start_byte:
            self.edits.append(Edit(found.start, found.end, '__gc_wait "$@"'))
        if name == "wait":
            return _SIGNALLED | ({137} if self.context.kills else NONE)
        return frozenset({1, 2}) if {name, script} & self.lenient else NONE

    def handler(self, word: Node) -> None:
        """Put checks into the commands that a trap is given in single quotes. What they kill may have ended."""
        if word.type == "raw_string" and len(source(word)) > 3:
            context = replace(self.context, may_end_false=frozenset({*self.lenient, "kill", "pkill"}), following=None)
            edits, start = marked(source(word)[1:-1], self.line(word), context).edits, word.start_byte + 1
            if not any("'" in each.text for each in edits):
                self.edits += [Edit(start + each.start, start + each.end, each.text) for each in edits]

    def inside(self, node: Node, guarded: bool) -> None:
        """Put checks into the statements that a node holds, at any depth."""
        text = source(node)
        # With a `case` in it, bash would take arithmetic for a command substitution.
        if node.type == "arithmetic_expansion" or (node.type == "command_substitution" and text.startswith("$((")):
            return
        if node.type not in _BODIES or text.startswith("(("):
            for child in node.named_children:
                self.inside(child, guarded)
            return
        if re.match(r"(?:\$\(|`)\s*<|>\(", text) or self.data[node.start_byte - 1 : node.start_byte] == b"\\":
            return
        if text.lstrip().startswith("`") and len(re.findall(r"(?<!\\)`", text)) != 2:
            raise _Misread
        if node.type == "process_substitution":
            self.substituted(node, guarded)
            return
        in_condition = node.type in ("if_statement", "elif_clause", "while_statement")
        in_header = node.type in ("for_statement", "c_style_for_statement", "case_statement")
        for child in node.children:
            in_condition &= child.type not in ("then", "do_group")
            if node.type == "command_substitution" and _has_here_document(child):
                break
            if in_header or not child.is_named:
                self.inside(child, guarded)
            else:
                self.statement(child, guarded or in_condition)

    def substituted(self, node: Node, guarded: bool) -> None:
        """Check the commands of `<(...)`, which run beside the command that reads them."""
        statements, kept = [child for child in node.named_children if child.type != "comment"], self.answers
        if any(map(_has_here_document, statements)):
            return
        if statements and not guarded:
            self.insert(statements[0].start_byte, f"{aside('__gc_start')}; ")
        for statement in statements:
            self.statement(statement, guarded or answers.is_test(pipelines(statement)[-1]))
        self.answers = kept


def _has_here_document(node: Node) -> bool:
    """Return whether a statement has one. In a substitution, bash 5.2 would then lose a `;` of ours."""
    return bool(re.search(r"(?<!<)<<(?!<)", source(node)))


def _input_file(member: Member) -> str:
    """Return the word that names a command's input file, if it has one and expanding that runs nothing."""
    names = (re.fullmatch(r"<\s*([^\s<&(`][^\s(`]*)", source(part)) for part in member.redirects)
    return next((found[1] for found in names if found), "")


def _handles_a_signal(trap: ShellCall) -> bool:
    handler, *events = trap.args[trap.args[:1] == ("--",) :] or ("",)
    is_signal = any(event.upper() not in ("0", "EXIT", "ERR", "DEBUG", "RETURN") for event in events)
    return is_signal and handler[:1] not in ("", "-") and not handler.isdigit() and trap.start == trap.node.start_byte
