"""lastTransitionTime moves only on a transition."""


def transitions(status):
    return {one["type"]: one["lastTransitionTime"] for one in status["conditions"]}


def test_new_advice_is_no_transition(site):
    site.deploy("web")
    site.run()
    before = site.advice()
    site.advance(60)

    site.rerun(config={"default-min-replicas": 7})

    assert site.advice()["lastUpdateTime"] != before["lastUpdateTime"]
    assert transitions(site.advice()) == transitions(before)


def test_a_routine_run_is_no_transition_of_the_analytics(site):
    before = site.run(completionStrategy={"completionStrategyType": "Periodical", "periodSeconds": 60})
    site.advance(120)

    after = site.reconcile()

    assert after["lastUpdateTime"] != before["lastUpdateTime"]
    assert transitions(after) == transitions(before)


def test_only_the_condition_that_changed_moves(site):
    site.deploy("web")
    site.run()
    before = transitions(site.advice())
    site.advance(60)

    site.rerun(config={"cpu-percentile": "high"})

    assert {type_ for type_, moment in transitions(site.advice()).items() if moment != before[type_]} == {"Stale"}
