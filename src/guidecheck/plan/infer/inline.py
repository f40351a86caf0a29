"""Finds the commands that a page tells its reader to type, outside the blocks that are labelled as shell."""

import re
from collections.abc import Collection, Iterator

from guidecheck.blocks.labels import ANY_SHELL_LABEL, PLAIN_LABELS
from guidecheck.blocks.reader import exchanges_of, typed_shell
from guidecheck.pages.model import CODE, Paragraph, Span
from guidecheck.pages.prose import inline_block
from guidecheck.plan.infer import commands, cues
from guidecheck.plan.infer.harm import held_back
from guidecheck.plan.infer.model import Guess, Item, Words
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import PATTERNS
from guidecheck.schedulers.headers import DIRECTIVE
from guidecheck.syntax import remote

_VERBS = (
    "activate|add|allocate|ask|begin|build|cancel|cd|change|check|clean|clear|clone|close|compile|confirm|copy|create"
    "|deactivate|delete|display|do|download|end|enter|examine|execute|exit|export|extract|fetch|find|finish|follow|get"
    "|give|go|initiali[sz]e|inspect|install|invoke|issue|launch|leave|list|load|look|make|monitor|move|navigate|obtain"
    "|open|prepare|print|purge|query|queue|read|remove|rename|request|return|review|run|search|see|select|send|set|show"
    "|source|start|stop|submit|switch|test|tidy|track|try|type|unload|unpack|unzip|update|upgrade|use|verify|view|watch"
)
_FILLER = r"(?:(?:and|then|first|firstly|second|now|next|finally|lastly|afterwards|just|simply|please|so|always),? )*"
_MUST = (
    r"(?:(?:you|users?|we)(?: will|['’]ll)? (?:\w+ly |first |then |now |just )?(?:should|must|needs? to|have to|will)"
    r"|(?:make sure|be sure|remember) (?:to|you|that you)|let['’]s|let us|we)"
)
_CLAUSE = r"(?:^\W*|[,:;(–—] ?| - | and | then )"
_IMPERATIVE = lazy_regex(
    rf"(?i){_CLAUSE}{_FILLER}(?:{_MUST} {_FILLER})?(?:{_VERBS})(?:\s|:|$)|\b{_MUST} (?:{_VERBS})\b"
)
_OFFER = lazy_regex(
    rf"(?i)\b(?:can|may) (?:\w+ly |then |now |be )*(?:{_VERBS}|\w+ed|run|seen|done|found|built)\b"
    r"|\b(?:is|are) (?:\w+ly |then )?(?:\w+ed|done|run|available)\b"
)
_TYPES = lazy_regex(
    r"(?i)\b(?:run|type(?: in)?|execute|enter|issue|invoke|do)(?: (?:the|this) )?(?:following )?(?:command)?:? ?$"
)
_INTRODUCES = lazy_regex(
    r"(?i)(?:\b(?:run|type|execute|enter|issue|invoke|use|call|try|do|with|using|via|running|typing|executing|entering"
    r"|issuing|calling|invoking)(?: in)?(?: (?:the|this))?(?: following)?(?: command)?,?|:|\s[-–—]|\() ?$"
)
_LISTS_STEPS = lazy_regex(r"(?i)\b(?:run|type|execute|enter|steps)\b")
_STATES = lazy_regex(r"\b(?:is|are) \w+ed (?:with|by)\b")
_SHOWS_AN_ERROR = lazy_regex(r"(?i)\berror:|command not found|permission denied|no such file")
_NO_COMMAND = lazy_regex(r"(?i) ?(?:option|flag|argument|directive|module|file|script|variable|output)s?\b")
_CHAIN = lazy_regex(r"(?i),? ?(?:and |then |followed by |and then )?(?:run |type )?|; ")
_DENIES = lazy_regex(
    r"(?i)n['’]t\b|\b(?:not|never|no|nor|avoid\w*|without|instead|rather|unless|cannot|stop using|refrain|beware"
    r"|careful|tempt\w+|mistake\w*|wrong\w*|dangerous|discouraged|forbidden|prohibited|deprecated|previously|formerly"
    r"|used to|would|could|might|fails?|break|accident\w*)\b"
)
_DEPENDS = lazy_regex(
    r"(?i)\b(?:if|whenever|in case|should you|otherwise|optional\w*|alternativ\w+|also|either|other|another"
    r"|e\.g|such as|for (?:example|instance)|like|later|sometimes|only)\b"
)
_REFERENCE = lazy_regex(
    r"(?i)\b(?:useful|common|basic|other|more|key) (?:\w+ )?commands|cheat|reference|summary|faq|tips"
)
_NAME = lazy_regex(r"\.{1,2}/[\w./+-]+|[a-z][a-z0-9_+-]*\d*(?:\.\d+|\.sh|\.py)?")
_ARGUMENT = lazy_regex(r"-{1,2}\w.*|.*[/.$].*")
_ENGLISH = lazy_regex(
    r"the|an?|is|are|was|of|not|you|your|this|that|will|be|has|with|for|from|to|and|or|=|.*[,:]|\.{3}|…"
)
# Another program's prompt, a command's general form, and a line of a job script.
_IS_NOT_FOR_TYPING = lazy_regex(
    r"(?m)^\s*(?:\w+(?: \w+)?|\(\w+\))> |^[^#\n]*(?:\s\[[a-z +-]{3,}\](?:\s|$)|\$\{?"
    rf"{PATTERNS.job_variable}_(?!ACCOUNT))"
)
_MAY_BE_COMMANDS = lazy_regex(r"(?:\s*#.*\n)*\s*(?:[a-z.]|[A-Z_]+=|Rscript|CC)")
_PROMPT = lazy_regex(r"^[$%>] +")
_RECEIPT = lazy_regex(PATTERNS.receipt)
_EXAMPLE_JOB = lazy_regex(rf"{PATTERNS.receipt} <?(\d+)")


def told_commands(paragraph: Paragraph, above: Paragraph | None, seen: Collection[str]) -> Iterator[Item]:
    """Yield an item for each command that the paragraph tells the reader to type.

    `above` is the last paragraph that was no list's item. `seen` holds the programs that the page's blocks run.
    """
    if paragraph.kind not in ("text", "item") or not any(_is_any_command(span.text, seen) for span in paragraph.spans):
        return
    place = paragraph.place
    context = above.text if above and above.text.endswith(":") else ""
    if cues.is_alarm(place) or cues.is_aside(place) or cues.OWN_COMPUTER.search(f"{context} {paragraph.text}"):
        return
    if any(cues.OWN_COMPUTER.search(tab.title) for tab in paragraph.tabs):
        return
    if context and (_DENIES.search(context.rpartition(". ")[2]) or cues.ELSEWHERE.search(context)):
        return
    is_reference = bool(_REFERENCE.search(f"{''.join(place.headings[-1:])} {context}"))
    for sentence in cues.sentences(paragraph):
        if CODE not in sentence.text or _DENIES.search(sentence.text) or cues.ELSEWHERE.search(sentence.quote()):
            continue
        if cues.HISTORY.search(sentence.text):
            continue
        is_optional = is_reference or bool(_DEPENDS.search(f"{context.rpartition('. ')[2]} {sentence.text}"))
        for span, force in _told_spans(sentence, context):
            text = _PROMPT.sub("", span.text)
            found = commands.commands_in(text)
            if not found or not all(_is_command(words, force == "type", seen) for words in found):
                continue
            if force != "type" and not commands.is_known(found[0][0]) and not any(map(_ARGUMENT.fullmatch, found[0])):
                continue
            looks = all(map(commands.only_looks, found))
            loads = found[0][:2] == ["module", "load"] and not _STATES.search(sentence.text)
            is_routine = loads or found[0][0] in commands.SUBMITTERS
            if looks or (not is_optional and (force != "offer" or is_routine)):
                block = inline_block(paragraph, span._replace(text=text))
                refusal = held_back(text, found, " | ".join([*place.headings, paragraph.text]))
                yield Item(block, Guess("inline", sentence.quote(), refusal=refusal), commands=found)


def _is_any_command(text: str, seen: Collection[str]) -> bool:
    """Return whether inline code could be a command, whatever is said of it. The prose is slower to read than this."""
    is_likely = (" " in text and text[0] not in "-#<") or commands.is_known(text) or text.startswith("./")
    found = commands.commands_in(_PROMPT.sub("", text)) if is_likely else []
    return bool(found) and all(_is_command(words, True, seen) for words in found)


def _told_spans(sentence: cues.Sentence, context: str) -> Iterator[tuple[Span, str]]:
    """Yield each span that the sentence gives as a thing to do, and how firmly: "type", "order" or "offer"."""
    text, force, end = sentence.paragraph.text, "", sentence.start
    for span in sentence.spans:
        before, after = text[sentence.start : span.offset], text[span.offset + 1 : sentence.end]
        if not (force and _CHAIN.fullmatch(text[end : span.offset].lstrip(" "))):
            is_alone = not before.strip() and not after.strip(" .")
            force = _force(context.rpartition(". ")[2] if is_alone else before)
            if is_alone and sentence.paragraph.kind == "item" and not _LISTS_STEPS.search(context):
                force = "offer" if span.text.startswith("module load ") else ""
            elif not force and re.match(r" should (?:show|print|list|give|return)\b", after):
                force = "offer"
            # The second of two alternatives is not typed as well.
            force = "" if re.search(r"(?i)\bor\b", text[end : span.offset]) and end > sentence.start else force
        end = span.offset + 1
        if force and not _NO_COMMAND.match(after):
            yield span, force


def _force(before: str) -> str:
    """Return how firmly these words give the command after them: "type" (run X), "order", "offer" (you can) or ""."""
    if not _INTRODUCES.search(before):
        return ""
    if _IMPERATIVE.search(before) and not _OFFER.search(before):
        return "type" if _TYPES.search(before) else "order"
    return "offer" if _OFFER.search(before) and not before.rstrip().endswith(("-", "–", "—")) else ""


def _is_command(words: Words, is_typed: bool, seen: Collection[str]) -> bool:
    """Return whether the words are a whole command for the cluster's shell. An unknown program needs more evidence."""
    name = words[0]
    if name == "for" and words[2:3] == ["in"]:
        return True
    if name != "echo" and any(map(_ENGLISH.fullmatch, words[1:])):
        return False
    if name in remote.OPTIONS or commands.edited(words) or name in ("man", "sudo"):
        return False
    if commands.is_known(name):
        return commands.is_whole(words)
    if not _NAME.fullmatch(name):
        return False
    # `uenv start` may only name a command, but `uenv start x/1` is one.
    has_arguments = len(words) > 2 or any(map(_ARGUMENT.fullmatch, words[1:]))
    return name.startswith(".") or (has_arguments and (is_typed or name in seen))


def read_unlabelled(item: Item, seen: Collection[str]) -> None:
    """Take a block whose label does not say shell for commands, if both it and the prose above it read that way."""
    block = item.block
    is_shell = bool(ANY_SHELL_LABEL.fullmatch(block.label)) and "csh" not in block.label
    if not (is_shell or block.label in PLAIN_LABELS) or block.text.lstrip().startswith("#!") or block.title:
        return
    exchanges = exchanges_of(block)
    if DIRECTIVE.search(block.text) and exchanges is None:
        return
    text = typed_shell(block)
    sentence = cues.introduction(item.lead)
    said = sentence.text if sentence else ""
    if exchanges is None and (not sentence or not _MAY_BE_COMMANDS.match(text) or cues.announces_output(said)):
        return
    found = [] if cues.HISTORY.search(said) else commands.commands_in(text)
    tabs = " | ".join(tab.title for tab in block.tabs)
    if not found or cues.is_alarm(block.place) or cues.is_aside(block.place):
        return
    if cues.OWN_COMPUTER.search(f"{tabs} | {item.lead[-1].text if item.lead else ''}"):
        return
    if re.search(r"(?i)\b[sl]ftp\b", item.context):
        return
    if any(words[0] in remote.OPTIONS or words[0] == "sudo" for words in found) or _IS_NOT_FOR_TYPING.search(text):
        return
    if exchanges is None:
        is_told = is_shell or bool(_force(said))
        starts = [command for command in found if not commands.edited(command)]
        if not all(_is_command(words, is_told, seen) or _is_bare(words, said) for words in starts):
            return
        if not sentence or cues.ELSEWHERE.search(sentence.quote()) or "..." in text:
            return
    elif not all(_NAME.fullmatch(words[0]) or commands.is_known(words[0]) for words in found):
        return
    if any(_SHOWS_AN_ERROR.search(line) for each in exchanges or () for line in each.shown[:3]):
        return
    words = sentence.quote() if sentence and exchanges is None else block.text.strip().partition("\n")[0]
    refusal = held_back(text, found, item.context)
    item.guess, item.commands = Guess("inline", words, refusal=refusal), found


def _is_bare(words: Words, said: str) -> bool:
    """Return whether it is an unknown program with no arguments, which the prose says to type."""
    is_unknown = bool(_NAME.fullmatch(words[0])) and not commands.is_known(words[0])
    return len(words) == 1 and is_unknown and _force(said) == "type"


def example_jobs(paragraph: Paragraph) -> tuple[str, ...]:
    """Return the job ids that the paragraph shows sbatch printing."""
    is_there = _RECEIPT.search("".join([paragraph.text, *[span.text for span in paragraph.spans]]))
    return example_jobs_in(paragraph.quote().replace("`", "")) if is_there else ()


def example_jobs_in(text: str) -> tuple[str, ...]:
    return tuple(_EXAMPLE_JOB.findall(text))
