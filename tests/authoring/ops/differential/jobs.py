"""Jobs of ops."""

import dagster as dg

from tests.authoring.ops.differential.playing import Run, case, note, scratch

FLOW = Run("flow")


@dg.op
def one():
    return 1


@dg.op
def double(number):
    return number * 2


@dg.op
def total(numbers):
    return sum(numbers)


@dg.op
def crash(number):
    raise ValueError(f"no rows in {number}")


@dg.op(out=dg.DynamicOut())
def parts():
    for number, key in enumerate("bac", 1):
        yield dg.DynamicOutput(number, mapping_key=key)


@dg.success_hook
def cheer(context):
    note("cheer", context.op.name, context.step_key, context.job_name, context.op_output_values)


@dg.failure_hook
def mourn(context):
    note("mourn", context.op.name, context.step_key, str(context.op_exception))


def defs_of(body, resources=None, **options):
    return dg.Definitions(jobs=[dg.job(name="flow", **options)(body)], resources=resources)


@case(FLOW)
def repeated_calls_are_numbered_and_fan_in():
    def body():
        first = one()
        total([double(first), double(double(first)), double.alias("twice")(first)])

    return defs_of(body)


@case(FLOW)
def a_failure_stops_only_its_own_branch():
    def body():
        first = one()
        total([double(crash(first)), double(first)])

    return defs_of(body)


@case(FLOW)
def a_branch_not_taken_is_skipped_and_left_out_of_a_fan_in():
    @dg.op(out={"low": dg.Out(is_required=False), "high": dg.Out(is_required=False)})
    def choose():
        yield dg.Output(9, "high")

    def body():
        low, high = choose()
        total([double.alias("lower")(low), double.alias("higher")(high)])

    return defs_of(body)


@case(FLOW)
def a_fan_out_maps_a_graph_and_collects():
    @dg.graph
    def quadruple(number):
        return double(double(number))

    def body():
        total(parts().map(quadruple).collect())

    return defs_of(body)


@case(FLOW)
def one_failed_part_keeps_the_collector_from_running():
    @dg.op
    def invert(number):
        return 6 // (number - 2)

    def body():
        total(parts().map(invert).map(double).collect())

    return defs_of(body, hooks={mourn})


@case(FLOW)
def retries_mend_an_op_and_hooks_wait_for_the_last():
    @dg.op(retry_policy=dg.RetryPolicy(max_retries=3))
    def flaky(context):
        if context.retry_number < 2:
            raise OSError("busy")
        return context.retry_number

    @dg.op(retry_policy=dg.RetryPolicy(max_retries=3))
    def fatal(number):
        raise dg.Failure("never", allow_retries=False)

    def body():
        fatal(flaky())

    return defs_of(body, hooks={cheer, mourn})


@case(FLOW)
def an_output_of_the_wrong_type_fails_its_op():
    @dg.op
    def wrong() -> int:
        return "1"

    def body():
        double(wrong())

    return defs_of(body)


@case(FLOW, Run("flow", config={"ops": {"greet": {"config": {"name": "Ana", "times": 1}}}}))
def a_run_config_replaces_that_of_the_job():
    class Greeting(dg.Config):
        name: str
        times: int = 2

    @dg.op
    def greet(config: Greeting):
        return [config.name] * config.times

    def body():
        greet()

    return defs_of(body, config=dg.RunConfig(ops={"greet": Greeting(name="all")}))


@case(Run("flow", config={"resources": {"label": {"config": {"text": "eu"}}}}))
def resources_nest_and_are_configured():
    class Host(dg.ConfigurableResource):
        name: str

    class Database(dg.ConfigurableResource):
        host: Host
        port: int = 5432

    @dg.resource(config_schema={"text": str})
    def label(context):
        return context.resource_config["text"]

    @dg.op(required_resource_keys={"label", "fixed"})
    def labels(context):
        return [context.resources.label, context.resources.fixed]

    @dg.op
    def address(database: Database):
        return f"{database.host.name}:{database.port}"

    def body():
        labels()
        address()

    fixed = label.configured({"text": "us"})
    return defs_of(body, {"database": Database(host=Host(name="db")), "label": label, "fixed": fixed})


@case(FLOW)
def hooks_come_from_the_job_a_graph_and_one_call():
    @dg.graph
    def inner(number):
        return crash(double(number))

    @dg.success_hook(required_resource_keys={"channel"})
    def tell(context):
        note("tell", context.resources.channel, context.op.name)

    def body():
        inner.with_hooks({cheer})(one.with_hooks({tell})())

    return defs_of(body, {"channel": dg.ResourceDefinition.hardcoded_resource("#data")}, hooks={mourn})


@case(FLOW)
def a_hook_that_raises_changes_nothing():
    @dg.success_hook
    def broken(context):
        raise RuntimeError("the pager is down")

    @cheer
    @dg.job(hooks={broken})
    def flow():
        double(one())

    return dg.Definitions(jobs=[flow])


@case(FLOW)
def an_op_keeps_what_it_reported_before_it_failed():
    @dg.op
    def load(context):
        context.log_event(dg.AssetMaterialization(["raw", "orders"], partition="eu", metadata={"rows": 3}))
        yield dg.AssetObservation("inbox", metadata={"files": 2})
        raise OSError("disk full")

    def body():
        load()

    return defs_of(body)


@case(FLOW, managed=True)
def an_io_manager_stands_between_ops():
    class Files(dg.ConfigurableIOManager):
        def handle_output(self, context, obj):
            note("store", context.step_key, context.name, obj)
            (scratch() / context.step_key).write_text(str(obj))

        def load_input(self, context):
            return int((scratch() / context.upstream_output.step_key).read_text()) + 100

    def body():
        double(one())

    return defs_of(body, {"io_manager": Files()})


@case(FLOW)
def the_in_process_executor_passes_values_in_memory():
    def body():
        total([double(one()), double(one())])

    return defs_of(body, {"io_manager": dg.mem_io_manager}, executor_def=dg.in_process_executor)


@case(Run("flow", config={"execution": {"config": {"max_concurrent": 2}}}))
def the_multiprocess_executor_takes_its_config_directly():
    def body():
        total(parts().map(double).collect())

    return defs_of(body, executor_def=dg.multiprocess_executor)


@case(Run("flow", partition="2024-03-10"))
def a_partition_gives_a_job_its_config():
    @dg.daily_partitioned_config(start_date="2024-03-01", timezone="America/New_York")
    def days(start, end):
        return {"ops": {"read": {"config": {"span": [start.isoformat(), end.isoformat()]}}}}

    @dg.op(config_schema={"span": [str]})
    def read(context):
        return [context.partition_key, context.run.tags["dagster/partition"], *context.op_config["span"]]

    def body():
        read()

    return defs_of(body, config=days)
