"""For each promise, a change to the store's routines that breaks it, which the checker must see."""

from bed import Bed

# The routine, a piece of its text, and what takes that piece's place.
MUTANTS = {
    "every_job_ends": (
        "take_all",
        "from span where agent = agent_id loop",
        "from span where false loop",
    ),
    "only_once": (
        "change_v1",
        "when 'submit' then",
        "when 'submit' then "
        "perform submit(json_populate_record(null::submission, request), blobs);",
    ),
    "parents_first": ("advance_each", "blocked - waiting - doomed", "blocked - doomed"),
    "no_stale_result": (
        "record_single",
        "if not r.stale then",
        "r.stale := r.stale and r.cause <> 'success'; if not r.stale then",
    ),
    # Of processes alone, since an agent divides by the cores of a function.
    "no_host_oversubscribed": (
        "work_item",
        "c.id, c.cores,",
        "c.id, case when j.form is null then 0 else c.cores end,",
    ),
    "no_tuple_lost": (
        "add_tuples",
        "from unnest(items) with ordinality",
        "from unnest(items) with ordinality where ordinality <> 5",
    ),
    "no_file_lost": ("append_record", "if length(record) > 0", "if random() < 0.7"),
    "no_process_left": ("orders_for", "generation, state) from", "generation, 'running') from"),
}


def install(bed: Bed, promise: str) -> None:
    routine, old, new = MUTANTS[promise]
    definition = bed.psql(f"select pg_get_functiondef('faust.{routine}'::regproc)")
    if definition.count(old) != 1:
        raise RuntimeError(f"{routine} no longer has {old!r} once; mend chaos/mutants.py")
    bed.psql(f"set search_path = faust; {definition.replace(old, new)}")
