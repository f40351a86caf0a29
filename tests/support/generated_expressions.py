"""Generates expressions of the kinds that validation files hold, over one set of variables."""

import re

_HOLE = re.compile(r"<([a-z]+)>")
VARIABLES = r"""
off_switch: no
on_switch: yes
flag: true
three: 3
half: 0.50
python: 3.10
mask: 0755
nothing: ~
word: inactive
empty: ""
quoted: "no"
out: "gcc 12\nwavelib 5.4\nshort down"
nodes: [n1, n2, N1, n10, n2]
sizes: [3, 1, 2]
limits: {short: 1, long: 48, gpu: {count: 4, kinds: [a100]}}
mounts: [{path: /scratch, free: 10, tags: [a, b]}, {path: /home, free: 0, tags: []}]
good: {rc: 0, changed: true, failed: false, stdout: "42"}
bad: {rc: 1, changed: false, failed: true, skipped: true, stdout: ""}
"""
#: Each kind's forms. In a form, `<kind>` stands for any of that kind's, and ` ; ` parts the forms.
_GRAMMAR = r"""
text: word ; empty ; quoted ; out ; good.stdout ; 'Disabled' ; 'True' ; ' yes' ; '0' ; '1.5' ; '/a/b.tar.gz' ; "it's x"
text: <text> | lower ; <text> | upper ; <text> | trim ; <text> | basename ; <text> | dirname ; <any> | quote
text: <text> | b64encode ; <text> | b64encode | b64decode ; <text> | hash('sha256') ; <text> | md5 ; <text> | checksum
text: <text> | regex_replace(<pattern>, <replacement>) ; <text> | regex_escape ; <text> | replace('n', 'm')
text: <text> | regex_replace(<pattern>, '-', multiline=true, ignorecase=true) ; <text> | regex_escape('posix_basic')
text: <any> | string ; <any> | to_json ; <any> | to_nice_json ; <any> | type_debug ; <list> | join(',')
text: (<text> ~ <any>) ; <number> | human_readable ; <number> | human_readable(unit='K') ; <texts> | path_join
text: <text> | normpath ; <mapping> | to_yaml ; <mapping> | to_nice_yaml ; <texts> | to_yaml ; <texts> | first
text: '%Y-%m' | strftime(<number>, utc=true) ; 'https://a:8/p?q=1' | urlsplit('hostname') ; 'a%20b+c' | urldecode
text: '/a/b/c' | relpath('/a/x') ; ['/a/b', '/a/c'] | commonpath ; missing.a.b | default(<text>)
number: three ; 0 ; 1 ; 2048 ; 1.5 ; 5000000 ; good.rc ; <list> | length ; <text> | length ; <scalar> | int
number: <scalar> | int(7) ; <scalar> | float ; (<number> + <number>) ; (<number> // 2) ; <number> | pow(2)
number: <number> | root ; <number> | log(2) ; sizes | max ; sizes | sum ; <size> | human_to_bytes ; (half * 2)
number: <number> | round(1) ; '0x1f' | int(base=16) ; (('2026-01-02 00:00:00' | to_datetime).day)
size: '1K' ; '2.5 GB' ; '10' ; '3 M' ; '1Mb' ; '1 kilobyte' ; 'much' ; '4T' ; '1 B' ; '2g' ; '1 GiB'
scalar: <text> ; <number> ; <truth> ; python ; mask ; half ; nothing
any: <scalar> ; <scalar> ; <list> ; <mapping> ; <truth> | ternary(<scalar>, <scalar>) ; <any> | default('x', true)
any: (<any> if <truth> else <any>) ; <text> | regex_search(<pattern>) ; <any> | to_json | from_json ; <yaml> | from_yaml
any: <text> | regex_search('(\w+) (\d)', '\1', '\2') ; <text> | regex_search('(\\w+) ', '\\1') ; <any> | mandatory
any: missing ; missing | trim | default('x') ; missing.a | length
any: 'short' | extract(<mapping>) ; 'gpu' | extract(limits, ['kinds', 0])
any: lookup('vars', 'three') ; lookup('vars', 'missing', default=1) ; lookup('env', 'NO_SUCH')
any: lookup('list', 'a', 'b')
yaml: 'a: no' ; '[y, n, 010, 1e3, 1.0, ~]' ; 'size: 3' ; '' ; '1:30' ; '{a: [1, b]}'
texts: nodes ; [] ; ['n2', 'x'] ; <text>.split() ; <text> | split('n') ; out.split('\n') ; out.splitlines()
texts: <texts> | select('match', <pattern>) ; <texts> | reject('search', <pattern>) ; <texts> | map('upper')
texts: <texts> | unique ; <texts> | sort ; <texts> | reverse ; mounts | map(attribute='path') ; <mapping>.keys()
texts: <texts> | difference(<texts>) | sort(case_sensitive=true) ; <texts> | union(<texts>) | sort(case_sensitive=true)
texts: <texts> | intersect(<texts>) | sort(case_sensitive=true) ; <text> | splitext
texts: <texts> | symmetric_difference(<texts>) | sort(case_sensitive=true)
list: <texts> ; <texts> ; sizes ; range(3) | list ; [<any>, <any>] ; [<list>, [<list>]] | flatten ; <list> | flatten(1)
list: <text> | regex_findall(<pattern>) ; <text> | regex_findall(<pattern>, multiline=false, ignorecase=true)
list: <mapping> | dict2items ; <list> | zip(sizes) ; <list> | zip_longest(sizes, fillvalue=0) ; sizes | product(<texts>)
list: sizes | combinations(2) ; sizes | permutations(2) ; mounts | subelements('tags') ; (<list> + <list>)
list: mounts | selectattr('free', 'gt', <number>) ; mounts | selectattr('tags', 'contains', 'a') ; <mapping>.values()
list: query('dict', <mapping>) ; query('items', <list>, <list>) ; <yaml> | from_yaml_all ; <list> | select
mapping: limits ; good ; {} ; {'gpu': {'kinds': ['h100', 'a100']}} ; <mapping> | combine(<mapping>)
mapping: <mapping> | combine(<mapping>, recursive=true, list_merge=<merge>) ; <mapping> | dict2items | items2dict
mapping: mounts | items2dict(key_name='path', value_name='free') ; mounts | rekey_on_member('path')
merge: 'replace' ; 'keep' ; 'append' ; 'prepend' ; 'append_rp' ; 'prepend_rp'
pattern: 'n1' ; '^wave' ; '\d+$' ; '\bdown\b' ; '\\bdown' ; '(\w) (\d)' ; '[A-Z]' ; '\\.' ; '^$' ; '2\n'
replacement: '' ; '\1' ; '\\1' ; '<\g<0>>'
version: '1.2' ; '1.2.0' ; '1.10' ; '1.1.1k' ; '1.1.1w' ; '1.1.1' ; '22.05.8' ; '22.5' ; '5.14.0-362.el9' ; 'v2.0'
version: '2.0.0-rc.1' ; '2.0.0' ; '2.0b1' ; python ; three ; empty ; '5.14.0-70.el9' ; '1.2.B'
comparison: '<' ; '<=' ; '==' ; '!=' ; '>=' ; 'gt' ; 'eq'
truth: off_switch ; on_switch ; flag ; false ; (<truth> and <truth>) ; (<truth> or <truth>) ; (not <any>)
truth: <scalar> | bool ; (<any> == <any>) ; (<number> > <number>) ; (<scalar> in <list>) ; (<text> in <text>)
truth: (off_switch == false) ; (on_switch != true) ; (off_switch == 'no') ; (half < <number>) ; (<any> is <kind>)
truth: (<text> is search(<pattern>)) ; (<text> is match(<pattern>)) ; (<text> is regex(<pattern>, ignorecase=true))
truth: (<text> is search(<pattern>, multiline=true)) ; (<text> is regex(<pattern>, match_type='fullmatch'))
truth: (<version> is version(<version>, <comparison>)) ; (<version> is version(<version>, <comparison>))
truth: (<version> is version(<version>, operator=<comparison>, version_type=<scheme>)) ; (<result> is <state>)
truth: (<texts> is subset(<texts>)) ; (<texts> is superset(<texts>)) ; (<list> is contains(<scalar>))
truth: (<list> is any) ; (<list> is all) ; (missing.a is defined) ; (<text> is truthy(convert_bool=true))
truth: ((missing | mandatory) == 1) ; ((sizes | zip(sizes) | first) == [3, 3]) ; ([3, 1] in (sizes | combinations(2)))
kind: string ; number ; boolean ; true ; false ; none ; mapping ; defined ; truthy ; falsy ; iterable ; nan
scheme: 'loose' ; 'strict' ; 'semver' ; 'pep440'
result: good ; bad ; {} ; word ; {'results': [good, bad]}
state: failed ; succeeded ; success ; changed ; skipped ; not failed ; reachable
"""
FORMS = {}
for _line in _GRAMMAR.strip().splitlines():
    _kind, _forms = _line.split(": ", 1)
    FORMS.setdefault(_kind, []).extend(_forms.split(" ; "))


def expression(random, kind, depth=3):
    forms = FORMS[kind]
    if depth <= 0 or (depth < 3 and random.random() < 0.4):
        forms = [form for form in forms if not _HOLE.search(form)] or forms[:2]

    def filled(hole):
        inner = expression(random, hole[1], depth - 1)
        return f"({inner})" if " | " in inner else inner

    return _HOLE.sub(filled, random.choice(forms))
