def test_it_runs(hutch):
    assert hutch.ok("echo hi; pwd") == f"hi\n{hutch.work}\n"
    assert hutch.run(hutch.probe, "cat", stdin="x").stdout == "x"
