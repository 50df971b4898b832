-- The public views, which docs/views.md describes. They may gain columns, at their ends, and never lose any.
-- What is private is blanked, not filtered: a barrier would keep the indexes from a dashboard's queries.

create or replace view faust_views.store as
select (select max(version) from migration) as schema_version, v.name::text as viewer, v.sees_all,
       i.keeps_jobs, nullif(i.keeps_events, '0') as keeps_events, i.events_pruned_to
from identity i, viewer v;

create or replace view faust_views.users as select name::text, role, factor as priority_factor from login;

create or replace view faust_views.applications as select name, owner::text, created_at from application;

create or replace view faust_views.parts as
select j.leader as job, j.id as part, j.name, a.name as application, a.owner::text,
       case when j.role is not null then j.role::text when j.form is not null then j.form::text
            when j.gang_size is not null then 'gang' when j.is_array then 'array' else 'process' end as kind,
       case when (select sees_all from viewer) or a.owner = (select name from viewer) then faust_views.as_text(j.command) end as command,
       case when j.ended_at is null then case when live.running > 0 then 'running' when live.suspended > 0 then 'suspended'
                                              when live.held = j.size - j.done - j.failed - j.canceled then 'held' else 'pending' end
            when j.failed > 0 then 'failed' when j.canceled > 0 then 'canceled' else 'done' end as state,
       j.size as tasks, j.size - j.done - j.failed - j.canceled - live.running - live.held - live.suspended as pending,
       live.running, live.held, live.suspended, j.done, j.failed, j.canceled,
       j.first_index, j.index_step, c.cores, c.memory, c.gpus, j.priority, j.walltime as estimate_s,
       j.caller as started_by, j.submitted_at, j.ended_at,
       -- By the pace of its latest tasks if they are many; otherwise by the plan, or else by the time that one takes.
       case when j.ended_at is null and live.held + live.suspended < j.size - j.done - j.failed - j.canceled then (
         select coalesce(
           case when latest.tasks >= 16 and live.running > 0
                then now() + least(extract(epoch from now() - latest.began) * rest / latest.tasks, 1e9) * interval '1s' end,
           case when ahead.planned > now() and coalesce(j.walltime, latest.wall) is not null then ahead.planned end,
           case when live.running > 0 and coalesce(latest.wall, j.walltime) is not null then greatest(
             ahead.started + least(coalesce(latest.wall, j.walltime) * ceil(rest::float8 / live.running), 1e9) * interval '1s', now()) end)
         from (select j.size - j.done - j.failed - j.canceled - live.held - live.suspended as rest) unended,
              (select sum(hi - lo)::float8 as tasks, min(reported_at - started_ago[1] * interval '1s') as began, avg(wall[1]) as wall
               from (select * from attempt where job = j.id and j.class > 0 order by hi desc limit 64) t) latest,
              (select max(planned_finish) as planned, max(started_at) filter (where state = 'running') as started
               from (select * from span where job = j.id and state <> 'done' and state <= 'running' order by state desc, hi desc limit 1000) s) ahead)
       end as expected_end, upper(j.positions) as end_position
from job j left join application a on a.id = j.application left join class c on c.id = j.class
left join lateral (
  select coalesce(sum(size) filter (where state = 'running'), 0)::bigint as running,
         coalesce(sum(size) filter (where state = 'held'), 0)::bigint as held,
         coalesce(sum(size) filter (where state = 'suspended'), 0)::bigint as suspended
  from (select case when state = 'reserved' then recalled_to else state end as state, hi - lo as size from span
        where j.ended_at is null and job = j.id and state <> 'done' and state between 'reserved' and 'suspended'
        union all
        (select s.state, 1 from job callee join span s on s.job = callee.id and s.state <> 'done' and s.state in ('running', 'held')
         where j.ended_at is null and j.role < 'overseer' and j.has_callees and callee.caller = j.id
           and exists (select from span where job = j.id and state = 'blocked') order by 1 limit 1)) under_way) live on true;

create or replace view faust_views.jobs as
select j.id as job, j.name, head.application, head.owner,
       case when head.kind = 'overseer' then 'workflow' when whole.parts > 1 and head.kind <> 'gang' then 'group' else head.kind end as kind,
       head.command,
       case when whole.running > 0 then 'running' when whole.suspended > 0 then 'suspended' when whole.pending > 0 then 'pending'
            when whole.held > 0 then 'held' when j.role = 'overseer' then replace(head.state, 'pending', 'running')
            when whole.failed > 0 then 'failed' when whole.canceled > 0 then 'canceled' else 'done' end as state,
       whole.tasks, whole.pending, whole.running, whole.held, whole.suspended, whole.done, whole.failed, whole.canceled, whole.parts,
       j.caller as started_by, j.submitted_at,
       case when j.role = 'overseer' then j.ended_at when whole.has_ended then whole.ended_at end as ended_at,
       case when whole.has_ended then null
            when whole.parts <= 200 then (select max(expected_end) from faust_views.parts where job = j.id and kind <> 'overseer')
            when whole.running > 0 then now() + (now() - j.submitted_at) * (whole.pending + whole.running) / nullif(whole.done + whole.failed, 0)
       end as expected_end
from job j cross join lateral (select * from faust_views.parts where part = j.id offset 0) head
cross join lateral (
  select count(*) as parts, coalesce(sum(tasks), 0)::bigint as tasks, coalesce(sum(pending), 0)::bigint as pending,
         coalesce(sum(running), 0)::bigint as running, coalesce(sum(held), 0)::bigint as held,
         coalesce(sum(suspended), 0)::bigint as suspended, coalesce(sum(done), 0)::bigint as done,
         coalesce(sum(failed), 0)::bigint as failed, coalesce(sum(canceled), 0)::bigint as canceled,
         bool_and(ended_at is not null) as has_ended, max(ended_at) as ended_at
  from faust_views.parts where job = j.id and kind <> 'overseer') whole
where j.id = j.leader;

create or replace view faust_views.dependencies as
select p.leader as parent_job, e.parent as parent_part, c.leader as child_job, e.child as child_part, e.kind::text,
       case when e.kind = 'each' then p.done = p.size else e.state = 'met' end as is_met
from edge e join job p on p.id = e.parent join job c on c.id = e.child
where c.role is distinct from 'overseer' and (c.role is null or e.kind <> 'any');

create or replace view faust_views.task_ranges as
select j.leader as job, s.job as part, s.lo as first_position, s.hi as end_position, j.first_index + s.lo * j.index_step as first_index,
       s.hi - s.lo as tasks, j.owner::text,
       case when shown.state < 'running' then 'pending' else shown.state::text end as state, s.cause::text, s.attempts,
       case when s.state <> 'reserved' then (select host from agent where id = s.agent) end as host,
       case when s.state <> 'reserved' and s.agent is not null then s.started_at end as started_at,
       s.planned_host, s.due_start as planned_start, s.due_finish as planned_finish
from span s join shown_job j on j.id = s.job,
lateral (select case when s.state = 'reserved' then coalesce(s.recalled_to, s.state) else s.state end as state) shown;

create or replace view faust_views.attempts as
select j.leader as job, t.job as part, p.position, j.first_index + p.position * j.index_step as index, t.number as attempt, j.owner::text,
       (select host from agent where id = t.agent), t.cause::text, t.exit_code, t.signal, case when j.is_open then t.message end as message,
       -- Of functions that were reported together, another agent may have been first with some.
       t.stale or t.value is not null and t.hi - t.lo > 1 and (
         select s.generation = t.generation and s.last_attempt <> t.id from span s where job = t.job and hi > p.position order by hi limit 1
       ) is true as stale, t.reported_at - t.started_ago[p.n] * interval '1s' as started_at,
       t.reported_at - coalesce(t.started_ago[p.n] - t.wall[p.n], 0) * interval '1s' as ended_at,
       t.wall[p.n] as wall_s, t.cpu[p.n] as cpu_s, t.peak_memory[p.n] as peak_memory, t.hi as locator
from attempt t join shown_job j on j.id = t.job,
lateral (select position, least(position - t.lo + 1, cardinality(t.started_ago)) as n from generate_series(t.lo, t.hi - 1) position) p
where t.agent <> 0 and t.cause::text <> 'waiting';

create or replace view faust_views.tasks as
select j.leader as job, s.job as part, p.position, j.first_index + p.position * j.index_step as index, j.name, j.owner::text,
       case when shown.state < 'running' then 'pending' else shown.state::text end as state, s.cause::text, s.attempts,
       (select host from agent where id = case when shown.is_live then s.agent else t.agent end), t.exit_code,
       case when shown.is_live then s.started_at else t.reported_at - t.started_ago[p.n] * interval '1s' end as started_at,
       case when s.state >= 'done' then t.reported_at - coalesce(t.started_ago[p.n] - t.wall[p.n], 0) * interval '1s' end as ended_at,
       t.wall[p.n] as wall_s, t.cpu[p.n] as cpu_s, t.peak_memory[p.n] as peak_memory, s.planned_host, s.due_start as planned_start, s.due_finish as planned_finish
from span s join shown_job j on j.id = s.job
cross join lateral (select case when s.state = 'reserved' then coalesce(s.recalled_to, s.state) else s.state end as state,
                           s.agent is not null and s.state <> 'reserved' as is_live) shown
left join lateral (
  select agent, lo, exit_code, reported_at, started_ago, wall, cpu, peak_memory from attempt
  where not shown.is_live and job = s.job and hi between s.hi and s.hi + 512 and id = s.last_attempt order by hi limit 1) t on true
cross join lateral (
  select position, least(position - t.lo + 1, cardinality(t.started_ago)) as n from (select generate_series(s.lo, s.hi - 1) as position) each_one) p;

create or replace view faust_views.failures as
select j.leader as job, s.job as part, s.lo as position, j.first_index + s.lo * j.index_step as index, j.name, j.owner::text, s.cause::text,
       (select host from agent where id = t.agent), t.exit_code, t.signal, case when j.is_open then t.message end as message,
       case when j.is_open then substring(rtrim(faust_views.as_text(substring((t.stderr).tail from length((t.stderr).tail) - 299)), e' \r\n')
                                          from '[^\n]*$') end as last_words,
       t.reported_at as ended_at
from span s join shown_job j on j.id = s.job
left join lateral (select * from attempt where job = s.job and hi = s.hi and id = s.last_attempt limit 1) t on true
where s.state = 'failed' and s.state <> 'done';

create or replace view faust_views.logs as
select j.leader as job, t.job as part, t.hi - 1 as position, j.first_index + t.lo * j.index_step as index, t.number as attempt,
       coalesce((t.stdout).size, 0) as stdout_size, coalesce((t.stderr).size, 0) as stderr_size,
       case when j.is_open then faust_views.as_text((t.stdout).tail) end as stdout,
       case when j.is_open then faust_views.as_text((t.stderr).tail) end as stderr, t.hi as locator
from attempt t join shown_job j on j.id = t.job where (t.stdout).size > 0 or (t.stderr).size > 0;

create or replace view faust_views.hosts as
select h.name, h.owner::text, standing.state, h.site, a.pool, h.cores, h.memory, h.gpus, held.tasks as running, held.cores as busy_cores,
       faust_views.as_number(m.attributes ->> 'load') as load, faust_views.as_number(m.attributes ->> 'memory_available') as memory_available,
       faust_views.as_number(m.attributes ->> 'speed') as speed, h.guests::text[] as guests,
       case when (select sees_all from viewer) or h.owner = (select name from viewer) then coalesce(d.problem, h.problem) end as problem,
       a.heard_at
from host h join host_standing standing using (name) left join agent a on a.host = h.name and a.ended_at is null
left join deployment d on d.host = h.name left join advert m on m.path = ('/resources/' || h.name || '/monitor') collate "C"
cross join lateral (
  select coalesce(sum(s.hi - s.lo), 0)::bigint as tasks, least(coalesce(sum((s.hi - s.lo) * c.cores), 0), h.cores)::integer as cores
  from span s join class c on c.id = s.class where s.agent = a.id and s.state = 'running' and c.cores > 0) held
where h.removed is not true and (h.head is null or a.id is not null);

create or replace view faust_views.host_history as
select host, at, state ->> 'state' as state, faust_views.as_number(state ->> 'cores') as cores,
       faust_views.as_number(state ->> 'cores') - faust_views.as_number(state ->> 'free_cores') as busy_cores,
       faust_views.as_number(state ->> 'load') as load, faust_views.as_number(state ->> 'memory_available') as memory_available
from host_sample;

create or replace view faust_views.allocations as
select a.id as allocation, a.pool as queue, p.owner::text, a.batch_id, a.state::text, a.nodes, a.walltime as walltime_s, a.by_hand,
       a.submitted_at, a.started_at, a.ends_at, a.ended_at,
       a.nodes * least(coalesce(extract(epoch from coalesce(a.ended_at, now()) - a.started_at), 0), a.walltime) / 3600 as node_hours,
       case when (select sees_all from viewer) or p.owner = (select name from viewer) then coalesce(a.problem, a.reason) end as message
from allocation a join pool p on p.name = a.pool;

create or replace view faust_views.queues as
select p.name, p.owner::text, p.host, p.system, nullif(p.partition, '') as partition, standing.state,
       faust_views.as_number(p.census ->> 'total') as nodes_total, faust_views.as_number(p.census ->> 'busy') as nodes_busy,
       faust_views.as_number(p.census ->> 'down') as nodes_down, faust_views.as_number(p.census ->> 'queued') as nodes_queued,
       p.wait as wait_s, p.walltime as walltime_s, p.max_nodes, live.running as own_running, live.queued as own_queued,
       p.spent / 3600 + live.hours as node_hours, p.budget / 3600 as budget_node_hours,
       case when (select sees_all from viewer) or p.owner = (select name from viewer) then coalesce(p.refusal, p.problem, p.silence) end as problem,
       p.counted_at
from pool p join pool_standing standing using (name), lateral (
  select coalesce(sum(nodes) filter (where state = 'running'), 0) as running,
         coalesce(sum(nodes) filter (where state in ('submitting', 'queued')), 0) as queued, coalesce(sum(node_hours), 0) as hours
  from faust_views.allocations where queue = p.name and state <> 'ended') live;

create or replace view faust_views.transfers as
select id, at, source, target, route, bytes, seconds, start > 0 as was_resumed from transfer;

create or replace view faust_views.loops as
select p.job, p.part, p.name, p.owner, j.scheme, p.state, coalesce(j.end_index - j.first_index, j.size) as iterations, p.tasks as blocks,
       p.done as blocks_done, handed.blocks as blocks_out, handed.hosts
from job j join faust_views.parts p on p.part = j.id, lateral (
  select coalesce(sum(hi - lo), 0)::bigint as blocks, count(distinct agent) as hosts from span
  where job = j.id and state <> 'done' and state in ('reserved', 'running')) handed
where j.scheme is not null;

create or replace view faust_views.tuple_spaces with (security_barrier) as
select s.name, s.owner::text, case when shards is null then 'durable' else 'hosted' end as kind, object, shards, replicas,
       case when shards is null then (select coalesce(sum(back - front), 0)::bigint from tuple_key where space = s.id) end as tuples,
       case when shards is null then (select count(*) from tuple_waiter where space = s.id and until > now()) end as waiters, created_at
from space s where (select sees_all from viewer) or s.owner = (select name from viewer);

create or replace view faust_views.files with (security_barrier) as
select e.path, e.owner::text, e.edition is null as is_folder, d.size, d.replicas, e.quota, e.used as quota_used, e.modified_at
from fs_entry e left join edition d on d.id = e.edition
where e.path <> '/' and ((select sees_all from viewer) or e.owner = (select name from viewer));

create or replace view faust_views.usage as
select day, owner::text, application, host, sum(attempts)::bigint as attempts, sum(core_seconds) as core_seconds, sum(cpu_seconds) as cpu_seconds
from (select day, owner, application, host, attempts, core_seconds, cpu_seconds from attempt_usage union all select * from past_usage) all_time
group by 1, 2, 3, 4;

-- Only those of transactions before which none is still open, so that no smaller id can turn up later.
create or replace view faust_views.events as
select id, at, kind, job, part, first_index, tasks, host, detail from event
where id < (select (event_base + pg_snapshot_xmin(pg_current_snapshot())::text::numeric) * 1000000000 from identity);
