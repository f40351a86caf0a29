"""The commands that the page on the status and the report shows."""

from manual.examples import examples

from support.harness import block
from support.published import Published


@examples("status.md", commands="guidecheck status", metrics="guidecheck.prom")
def test_the_status_is_shown_in_three_ways(reader, commands, metrics):
    Published(reader.root, block("true")).record()
    output = reader.types(commands) + reader.types(metrics)
    assert "Pages: Verified: 1" in output and "Wrote .guidecheck/report/index.html" in output
    verified = 'guidecheck_page_state{site="demo",page="site_docs/page.md",state="verified"} 1'
    assert verified in output and verified in (reader.root / "guidecheck.prom").read_text()
