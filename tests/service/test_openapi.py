"""Schemathesis against our own OpenAPI description, in this process: no request may end in a 500."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable

from tests.service.test_every_route import World
from tests.support.jobs import hold_jobs

# A stream never ends.
ENDLESS = "/api/v1/witness/{token}/events"


# Valid requests reach the database, of which PostgreSQL is the stricter; invalid ones stop before it.
@pytest.mark.parametrize(
    ("installation", "mode"),
    [("postgresql", "positive"), ("sqlite", "negative")],
    indirect=["installation"],
)
def test_no_request_ends_in_a_server_error(
    client, researcher, web_app, mode, examples_for_each_route, monkeypatch
):
    import schemathesis

    world = World(client, researcher)
    # Random specs would otherwise be drawn, here and now.
    hold_jobs(monkeypatch)
    description = schemathesis.openapi.from_dict(web_app.openapi())
    operations = [found.ok() for found in description.get_all_operations() if found.ok().path != ENDLESS]
    operations.sort(key=lambda operation: operation.method.lower() == "delete")
    failures = {}

    def try_out(operation):
        @settings(
            max_examples=examples_for_each_route,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=schemathesis.GenerationMode(mode)))
        def send(case):
            # Once as generated, and once naming things that exist, to get past the 404.
            for real in ({}, world.names):
                case.path_parameters = {
                    name: real.get(name, value) for name, value in case.path_parameters.items()
                }
                if isinstance(case.body, dict):
                    case.body = {name: real.get(name, value) for name, value in case.body.items()}
                response = case.call(app=web_app, headers={"Authorization": f"Bearer {researcher.token}"})
                assert response.status_code < 500, case.as_curl_command()

        send()

    for operation in operations:
        try:
            try_out(operation)
        except Unsatisfiable:
            # A route that takes any text has no invalid request.
            assert mode == "negative"
        except Exception as error:
            failures[operation.label] = repr(error)[:500]
    assert len(operations) > 50
    assert not failures, "\n".join(f"{label}: {error}" for label, error in failures.items())


@pytest.fixture
def examples_for_each_route(request):
    return request.config.getoption("--api-examples")
