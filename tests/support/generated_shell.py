"""Generates shell text that is sound, or that has one failure planted on a known line."""

import random
from dataclasses import dataclass, field

#: Marks the planted line until the text is whole.
HERE = "\0"

PORTABLE = [
    "echo w{n}",
    "echo w{n} >f{n}",
    "echo a b{n} >>log",
    "V=x{n}; echo $V",
    "export E=e{n}; sh -c 'echo $E'",
    "mkdir -p d{n} && echo in >d{n}/f",
    "echo b a c | tr ' ' '\\n' | sort | tr -d '\\n' | tee s{n}; echo",
    "seq 200000 | head -n 1",
    "grep nothing data | wc -l",
    "c=$(grep -c nothing data); echo $? $c",
    "grep -c nothing data",
    "expr 1 - 1",
    "[ -f absent ] && echo there",
    "test -f data && echo there; echo $?",
    "cat absent 2>/dev/null || echo none $?",
    "! grep -q nothing data",
    "sh -c 'exit 3'\nif [ $? -eq 3 ]; then echo three; fi",
    "sh -c 'exit 4'\nrc=$?\nif [ $rc -ne 0 ]; then echo again $rc; fi",
    "cat <<END >h{n}\n$V \\$V $(echo sub) a!b\nEND",
    "cat <<'END' | tr a-z A-Z\n$V && false\nEND",
    "echo one \\\n  two{n}",
    'echo "$(echo in `echo ner`)" # a comment; false',
    "echo 'a\nb!c'",
    "echo $((2 * {n}))",
    "echo bg >b{n} &\nwait",
    "sh -c 'exit 5' &\np=$!\nwait $p || echo lost $?",
    "sleep 20 &\np=$!\nsleep 0.05\nkill $p\nwait $p 2>/dev/null\necho $?",
    'q{n}() {{ [ -n "$UNSET" ] && echo "$1"; }}\nq{n} a; echo $?',
    "t{n}() {{ grep -q nothing data; }}\nif t{n}; then echo yes; else echo no; fi",
    'while read -r l; do [ "$l" = z ] && echo z; done <data',
    'echo \'echo "$0 $1 $(basename "$0")"\' >n{n}.sh\nsh ./n{n}.sh arg',
]
BASH = [
    "echo a last{n}\necho $_",
    "mkdir -p u{n}; echo $_",
    "false | true\necho ${{PIPESTATUS[@]}}",
    "true | (exit 2) | true; echo ${{PIPESTATUS[1]}}",
    "k=0; ((k++)); echo $? $k",
    "read -r -d '' T <<END\ntext\nEND\necho $T",
    "x{n}() {{ [[ -f $1 ]] || exit 7; echo ok; }}\nexport -f x{n}\nbash -c 'x{n} data; declare -f x{n}'",
    "diff <(sort data) <(sort data) && echo same",
    "A=(1 2 3); echo ${{A[@]:1}}",
    "echo 'echo ${{BASH_SOURCE[0]}}; S=s{n}' >l{n}.sh\nsource l{n}.sh; echo $S",
    "env | grep -c __gc",
]
TYPED = ["echo h{n}\necho !$", "echo r{n}\n!!", "echo old{n}\n^old^new", 'echo "Hello, world!"']
FAULTS = [
    "cat absent",
    "no_such_command",
    "sh -c 'exit 9'",
    "cd absent && echo in",
    "cat absent | tee out",
    "echo a | no_such_command | cat",
    "echo $(cat absent)",
    "W=$(no_such_command)",
    "cat absent &|wait",
    "(cd .; cat absent; true) &|wait",
    "cat absent >bg.log 2>&1 &|wait",
    "if [$V = 1]; then echo one; fi",
    "[ a -eq 1 ] && echo one",
    "echo a >absent/f",
    "sh -c 'exit 9'|echo $?",
    "no_such_command|if [ $? -eq 3 ]; then echo three; fi",
    'while read -r l; do [ "$l" = z ] && echo z; done <absent',
    "grep -c a absent",
]
FORMS = [
    "if true; then\n{}\nfi",
    "if false; then :; else\n{}\nfi",
    "for i{n} in 1 2; do\n{}\ndone",
    "case a in\na)\n{}\n;;\nesac",
    "{{\n{}\n}}",
    "(\n{}\ntrue\n)",
    "{{\n{}\ntrue\n}} 2>&1 | cat",
    "echo a | while read -r r{n}; do\n{}\ndone",
    "g{n}() {{\n{}\ntrue\n}}\ng{n}",
    'o{n}=$(\n{}\ntrue\n)\necho "$o{n}"',
    "cat >s{n}.sh <<'E{n}'\n{}\ntrue\nE{n}\n{shell} s{n}.sh",
    "cat >s{n}.sh <<'E{n}'\n#!/bin/{shell}\n{}\ntrue\nE{n}\nchmod +x s{n}.sh\n./s{n}.sh",
    "cat >s{n}.sh <<'E{n}'\n{}\ntrue\nE{n}\n. ./s{n}.sh",
]


@dataclass(frozen=True)
class Sample:
    text: str
    #: The planted failure's line, from 1.
    fault: int | None


@dataclass
class _Generator:
    random: random.Random
    shell: str
    count: int = field(default=0, init=False)

    def fill(self, form, *inner):
        self.count += 1
        return form.format(*inner, n=self.count, shell=self.shell)

    def statements(self, depth, plants, extra=()):
        size = self.random.randint(1, 3 if depth else 4)
        place = self.random.randrange(size) if plants else -1
        return "\n".join(self.statement(depth, index == place, extra) for index in range(size))

    def statement(self, depth, plants, extra):
        choose = self.random.choice
        if depth < 2 and self.random.random() < 0.4:
            form = choose(FORMS)
            inner = self.statements(depth + 1, plants)
            # After a here-document in a substitution, there are no checks, and bash 5.2 itself loses a `;`.
            while "$(" in form and {HERE, ";"} & set(inner.partition("<<")[2]):
                inner = self.statements(depth + 1, plants)
            return self.fill(form, inner)
        if plants:
            return HERE + choose(FAULTS).replace("&|", "&\n").replace("'|", "'\n").replace("d|", "d\n")
        return self.fill(choose([*PORTABLE, *(BASH if self.shell == "bash" else ()), *extra]))


def sample(seed, shell="bash", is_typed=False):
    """Give the sample of this number. Half of them have a failure."""
    generator = _Generator(random.Random(seed), shell)
    text = "printf 'a\\nb\\n' >data\n" + generator.statements(0, generator.random.random() < 0.5, TYPED * is_typed)
    fault = text.count("\n", 0, text.index(HERE)) + 1 if HERE in text else None
    return Sample(text.replace(HERE, "") + "\necho end $?", fault)
