-- A program that submits one task and waits for it, again and again, waits mostly for the store to
-- set up its expressions. So that case has routines with few of them.

-- Gives a new job of one task straight to an agent that had room a moment ago, which saves an
-- exchange. The work travels in the notification, and again in the next reply in case that is lost.
-- The job has no parents, key, parameters, files of its own, caller, source or scheme. Null if no agent has room.
create or replace function push(request json) returns text language plpgsql as $$
declare
  j job := json_populate_record(null::job, request -> 'job');
  locked text := pg_advisory_xact_lock_shared(environment_lock());
  taker record;
  item text;
begin
  select a.id, a.sequence, a.push_key, c into taker from agent a, class c
  where a.ended_at is null and a.hungry and a.pushed is null and a.owner = c.owner and c.id = j.class
    and a.lease_until - a.lease > clock_timestamp() - interval '100ms'
    and j.environment = any ((a.room).environments) and how_many_fit(c, a.room) > 0 and may_run_on(c, a)
    and a.booking is null and a.ends_at is null and not needs_match(c, a)
    and exists (select from environment where id = j.environment)
    and (coalesce(j.program, j.input_listing) is null or exists (select from listing where id = coalesce(j.program, j.input_listing)))
  limit 1 for update of a skip locked;
  if not found then
    return null;
  elsif not is_founder() then
    perform expect_own_terms((request ->> 'application')::integer, array[j], null);
    perform refuse('a job that a task starts cannot be pushed') where j.caller is not null;
  end if;
  j.id := nextval('job_id');
  j.leader := j.id;
  j.application := request ->> 'application';
  j.watchers := array[(request ->> 'watcher')::bigint];
  j.submitted_at := now();
  j.broken := 0;
  j.done := 0;
  j.failed := 0;
  j.canceled := 0;
  item := format('{"after_exchange":%s,"work":[%s]}', taker.sequence,
                 work_item(j, taker.c, '[0,1,0,1,"reserved",false]', 0, 1, 0));
  if octet_length(item) >= 7900 then
    return null;
  end if;
  with added as (insert into job select j.*), told as (update agent set pushed = item where id = taker.id)
  insert into span (job, lo, hi, rank, class, priority, state, agent)
  values (j.id, 0, 1, j.rank, j.class, j.priority, 'reserved', taker.id);
  return format('[[%s,%1$s,%s,false,false]]%s', j.id, j.first_index, pg_notify('faust_' || taker.id, encode(sha256(convert_to(item || taker.push_key, 'UTF8')), 'hex') || item));
end $$;

-- An exchange that reports one success and nothing else, by an agent with a free core. If there is no
-- work or word for it, the store has little to do. Otherwise it is an exchange like any other.
create or replace function exchange_one_v1(
  agent_id bigint, sequence_number bigint, delay float8, report_json json, room_json json)
returns text language plpgsql security definer
set search_path = faust, pg_temp set enable_seqscan = off set enable_bitmapscan = off
set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  r attempt := json_populate_record(null::attempt, report_json -> 'ended' -> 0);
  answer text;
  waiting bigint[];
begin
  update agent a set
    sequence = sequence_number, hungry = true, room = json_populate_record(null::room, room_json), pushed = null,
    reply = concat('{"status":"ok","hungry":true,"work":[]', ',"pushed":' || pushed, '}'),
    succeeded_at = now(), heard_at = now(), lease_until = now() + lease
  where id = agent_id and owner = session_user and sequence = sequence_number - 1 and ended_at is null and not lapsed
    and num_nonnulls(struck_at, booking, nullif(knows_gangs, false), nullif(drained, false), nullif(is_shared, false)) = 0
    and not exists (select from nudge where host = a.host) and not exists (select from span where state = 'ready')
    and not exists (select from suspicion) and not exists (select from supermaster)
    and exists (select from job j join span s on s.job = j.id where j.id = r.job and size = 1 and widest_edge is null
                  and s.agent is not distinct from agent_id and generation = r.generation and state < 'done')
  returning reply into answer;
  if not found then
    return exchange_v1(agent_id, sequence_number, delay, report_json, room_json);
  end if;

  with ended as (
    update job set done = 1, ended_at = now() where id = r.job and ended_at is null and widest_edge is null returning watchers),
  won as (
    update span set state = 'done', cause = 'success', agent = null, last_attempt = nextval('attempt_id'),
                    attempts = greatest(attempts, r.number)
    from ended where job = r.job and hi = r.hi and agent is not distinct from agent_id and generation = r.generation
    returning last_attempt, watchers),
  recorded as (
    insert into attempt (id, job, lo, hi, generation, number, agent, cause, exit_code, stale, reported_at,
                         started_ago, wall, cpu, peak_memory, message, stdout, stderr, value, has_result)
    select last_attempt, r.job, r.lo, r.hi, r.generation, r.number, agent_id, r.cause, 0, false, now() - delay * interval '1s',
           r.started_ago, r.wall, r.cpu, r.peak_memory, r.message, r.stdout, r.stderr, r.value, r.has_result from won)
  select watchers into waiting from won;
  if not found then
    raise serialization_failure using message = 'the job changed meanwhile';
  end if;
  return answer || notify_all(waiting, news_of_success(r.job, r.value));
end $$;
