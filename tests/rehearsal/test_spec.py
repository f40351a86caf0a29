import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from guidecheck.sites.accounting import OF_QOS
from guidecheck.sites.rehearsal import Partition, Rehearsal


def test_the_default_is_one_partition_and_no_modules():
    assert (list(Rehearsal().partitions), Rehearsal().modules) == (["batch"], {})


@pytest.mark.parametrize(
    ("written", "minutes"),
    [(30, 30), ("90s", 2), ("12H", 720), ("7d", 10080), ("1:00:00", 60), ("1-12:00:00", 2160), ("UNLIMITED", None)],
)
def test_time_limits(written, minutes):
    assert Partition(max_time=written).max_time == minutes


@pytest.mark.parametrize(("written", "megabytes"), [(4000, 4000), ("8gb", 8192), ("2 GiB", 2048), ("1T", 2**20)])
def test_memory(written, megabytes):
    assert Partition(memory=written).memory == megabytes


@pytest.mark.parametrize(
    ("section", "says"),
    [
        ({"partitions": {}}, "at least one"),
        ({"partitions": {"a\n": {}}}, "not a name"),
        ({"partitions": {"a State=DOWN": {}}}, "not a name"),
        ({"partitions": {"Default": {}}}, "another name"),
        ({"partitions": {"a": {"default": True}, "b": {"default": True}}}, "only one"),
        ({"partitions": {"a": {"nodes": 40}, "b": {"nodes": 40}}}, "80 nodes"),
        ({"partitions": {"a": {"max_time": "soon"}}}, "not a time limit"),
        ({"partitions": {"a": {"memory": "0G"}}}, "not an amount"),
        ({"partitions": {"a": {"gpus": {"a:1": 1}}}}, "not a name"),
        ({"modules": {"../a": {}}}, "not a module's name"),
        ({"modules": {"a": {"env": {"A B": "1"}}}}, "not a variable's name"),
        ({"modules": {"a": {"env": {"A": "1\n2"}}}}, "not one line"),
        ({"modules": {"gcc/10": {}, "a": {"requires": "gcc/1"}}}, "Did you mean 'gcc/10'"),
        ({"modules": {"a": {}, "b": {"requires": "a"}, "c": {"requires": "b"}}}, "whole chain"),
        ({"modules": {"a": {"requires": "a"}}}, "whole chain"),
        ({"modules": {"a": {"loads": "b"}, "b": {"loads": "a"}}}, "circle"),
        ({"folders": ["scratch"]}, "not a folder"),
        ({"folders": ["/scratch/../.."]}, "not a folder"),
        ({"folders": ["/usr/local"]}, "own system"),
        ({"pip": {"constraints": ["--pre"]}}, "not a pip constraint"),
        ({"slurm": {"MinJobAge": "2\nSlurmUser=root"}}, "not a value"),
        ({"slurm": {"CommunicationParameters": "x"}}, "itself"),
        ({"partitions": {"a": {"drained": 2}}}, "2 nodes are drained, of 1"),
        ({"partitions": {"a": {"allow_accounts": "x", "deny_accounts": "y"}}}, "only one of"),
        ({"partitions": {"a": {"qos": "debgu"}}, "qos": {"debug": None}}, "partition a names debgu.*mean 'debug'"),
        ({"qos": {"a b": {}}}, "not a name"),
        ({"qos": {"a": {"maxwall": 5}}}, "Did you mean 'MaxWall'"),
        ({"qos": {"a": {"MaxWall": "soon"}}}, "in MaxWall, 'soon' is not a time limit"),
        ({"qos": {"a": {"MaxTRESPerJob": "cpu=4 Flags=x"}}}, "write it like cpu=4"),
        ({"qos": {"a": {"Flags": ["denyonlimit"]}}}, "Did you mean 'DenyOnLimit'"),
        ({"accounts": {"a": {"QOS": "long"}}}, "account a names long, which is not among `qos`"),
        ({"accounts": {"a": {"Partitions": "gpu"}}}, "not among `partitions`"),
        ({"accounts": {"a": {"QOS": "normal", "DefaultQOS": "b"}}, "qos": {"b": {}}}, "may not use its DefaultQOS"),
    ],
)
def test_a_wrong_value_is_refused(section, says):
    with pytest.raises(ValidationError, match=says):
        Rehearsal.model_validate(section)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0123456789-:. smhdGT\n²", max_size=12), st.sampled_from(["max_time", "memory"]))
def test_any_text_is_a_positive_amount_or_refused(text, key):
    try:
        assert getattr(Partition.model_validate({key: text}), key) > 0
    except ValidationError as error:
        assert "write" in str(error)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(sorted(OF_QOS)), st.lists(st.sampled_from([*"019-:=,/ \n'²Gm", "cpu=", "gres/gpu"])).map("".join)
)
def test_any_limit_is_one_plain_word_that_reads_the_same_again_or_is_refused(key, text):
    try:
        qos = Rehearsal(qos={"a": {key: text}}).qos
    except ValidationError as error:
        assert f"in {key}, " in str(error)
    else:
        assert re.fullmatch(r"[\w=,/:.+-]+", qos["a"][key], re.ASCII) and Rehearsal(qos=qos).qos == qos


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"modules": {"a/1": {"packages": "numpy"}}}, "has packages but no Python"),
        ({"modules": {"a/1": {"python": True, "packages": "--index-url=x"}}}, "is not a package"),
        ({"clusters": {"east": None}, "modules": {"a/1": {"cluster": "eest"}}}, "not among `clusters`.*east"),
        ({"clusters": {"../x": None}}, "is not a cluster's name"),
        ({"clusters": {"east": {"partitions": {"big": {"nodes": 64}}}}}, "65 nodes in all"),
        ({"default_modules": "a/1"}, "not among the modules"),
        ({"modules": {"a/1": None, "b/1": {"requires": "a/1"}}, "default_modules": "b/1"}, "list that before it"),
    ],
)
def test_keys_that_do_not_fit_together_are_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        Rehearsal.model_validate(keys)
