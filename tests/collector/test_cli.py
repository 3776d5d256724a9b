from tests.support.site import Site


def test_help_lists_a_summary_for_each_command():
    # In a process of its own: setting Django up again would close the test run's log handlers.
    with Site() as site:
        printed = site.run("--help").stdout
    lines = [line.split() for line in printed.splitlines() if line[:2] == "  "]
    summaries = {name: words for name, *words in lines}
    assert {"serve", "import_prompts", "release", "benchmark"} <= summaries.keys()
    assert all(summaries.values())
    assert "flush" not in summaries
