from dagster import (
    AssetKey,
    AssetMaterialization,
    AssetObservation,
    ExpectationResult,
    MetadataValue,
    Output,
    graph,
    op,
)

from tests.authoring.ops.helpers import echo, job_of, one, run


def test_the_events_of_an_op():
    events = run(lambda: echo(one())).events_for_node("echo")
    assert " ".join(event.event_type_value for event in events) == (
        "STEP_START LOADED_INPUT STEP_INPUT STEP_OUTPUT HANDLED_OUTPUT STEP_SUCCESS"
    )


def test_user_events_and_outputs_keep_their_metadata():
    @op
    def load(context):
        context.log_event(AssetMaterialization("mart.orders", metadata={"rows": 3}))
        yield AssetObservation(["mart", "stock"], metadata={"sample": MetadataValue.md("# a")})
        yield ExpectationResult(False, label="has_rows", metadata={"ids": [1, 2]})
        context.add_output_metadata({"added": 1.5})
        yield Output(1, metadata={"given": "text"})

    result = run(load)
    assert result.success
    (made,) = result.get_asset_materialization_events()
    assert made.materialization.asset_key == AssetKey(["mart", "orders"])
    assert made.materialization.metadata == {"rows": MetadataValue.int(3)}
    (seen,) = result.asset_observations_for_node("load")
    assert seen.metadata["sample"].md_str == "# a"
    (expected,) = result.expectation_results_for_node("load")
    assert (expected.success, expected.label, expected.metadata["ids"].data) == (False, "has_rows", [1, 2])
    (output,) = (event.step_output_data for event in result.all_events if event.is_successful_output)
    assert {name: entry.value for name, entry in output.metadata.items()} == {"added": 1.5, "given": "text"}


def test_the_context_describes_the_run_and_the_op():
    @op
    def about(context):
        names = context.job_name, context.op.name, context.op_def.name, str(context.op_handle)
        return context.run_id, context.get_tag("team"), context.get_tag("by"), names

    @graph
    def inner():
        about.alias("me")()

    result = job_of(inner, tags={"team": "data"}).execute_in_process(tags={"by": "test"})
    names = "flow", "me", "about", "inner.me"
    assert result.output_for_node("inner.me") == (result.run_id, "data", "test", names)
