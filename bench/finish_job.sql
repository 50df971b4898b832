-- Writes the history of the held array :job as if its tasks had run, a millisecond apart, each with output.
set search_path = faust;
begin;
with whole as (delete from span where job = :job returning *),
ran as (
  select w.*, p, nextval('attempt_id') as id, (case when p % 100 = 99 then 'exit_code' else 'success' end)::cause as why
  from whole w, generate_series(w.lo, w.hi - 1) p),
recorded as (
  insert into attempt (id, job, lo, hi, generation, number, agent, cause, exit_code, stale, reported_at, started_ago, wall, cpu, peak_memory, stdout)
  select id, job, p, p + 1, 0, 1, (select min(id) from agent), why, (why <> 'success')::integer, false, now() - (hi - p) * interval '1ms',
         '{0.002}', '{0.002}', '{0.001}', '{1000000}', (3, '42\012', null, null)::stream from ran)
insert into span (job, lo, hi, rank, state, class, priority, attempts, last_attempt, cause)
select job, p, p + 1, rank, (case why when 'success' then 'done' else 'failed' end)::task_state, class, priority, 1, id, why from ran;
update job set failed = size / 100, done = size - size / 100, ended_at = now() where id = :job;
commit;
