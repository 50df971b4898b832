-- An agent's one call: here is what happened, here is my room.

-- All that the store wants of an agent. The agent stops whatever it runs that is not listed.
create or replace function orders_for(me agent, racing start[], purged bigint[], recalls boolean)
returns json
language plpgsql as $$
declare
  mailbox text := '/resources/' || me.host || '/commands';
begin
  return json_build_object(
    'holdings', array(
      select json_build_array(job, lo, hi, generation, state) from span where agent = me.id
      union all
      select json_build_array(job, position, position + 1, generation, 'racing')
      from unnest(racing)),
    'commands', array(
      select json_build_array(path, version, attributes ->> 'command') from advert
      where path >= mailbox and path < mailbox || '0' and is_under(path, mailbox)
        and attributes ? 'command' and not attributes ? 'reply' order by version),
    'purged', coalesce(purged, '{}'), 'recalls', recalls is true, 'ends_in', -seconds_since(me.ends_at),
    'drained', me.drained is true,
    'classes', array(select wishes_of(c) from class c where me.is_choosy and cores > 0
                       and id in (select class from span where agent = me.id)));
end $$;

-- `delay` is how long ago the agent wrote the report. A repeated sequence number gets the saved
-- reply and changes nothing.
create or replace function exchange_v1(
  agent_id bigint, sequence_number bigint, delay float8, report_json json, room_json json)
returns text language plpgsql security definer
set search_path = faust, pg_temp set enable_seqscan = off set enable_bitmapscan = off
set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  me agent;
  news report := json_populate_record(null::report, report_json);
  reported_at timestamptz := statement_timestamp() - make_interval(secs => delay);
  r attempt;
  started start;
  returned unstarted;
  result record;
  standing text;
  endings ending[];
  dropped bytea[];
  racing start[];
  purged bigint[];
  nudged nudge;
  files made;
  failures tasks[];
  succeeded boolean;
  aside boolean;
  space room;
  taking haul;
  booked booking;
  allows leeway;
  work text[];
  environment_ids bigint[];
  needs_planner boolean;
  needs_steward boolean;
  has_shards boolean;
  needs_courier boolean := news.resync;
  needs_orders boolean := news.resync;
  recalls boolean := news.resync;
  taken tasks[];
  more_work boolean := news.returned is not null;
  must_flush boolean := report_json is not null;
  answer text;
  admitted boolean := news.jobs is null or pass_turnstile(agent_id);
begin
  select * into me from agent where id = agent_id for update;
  if not found or me.owner <> session_user or me.sequence < 0 then
    return '{"status":"unknown"}';
  elsif sequence_number <= me.sequence then
    return case when sequence_number = me.sequence then me.reply else '{"status":"ok"}' end;
  end if;

  if news.jobs is not null then
    if not is_founder() then
      news := within_rights(me, news);
    end if;
    -- A stage of a pipeline may be another agent's to report, so it is locked in its turn too.
    if cardinality(news.jobs) > 1 then
      news.jobs := news.jobs || array(
        select e.child from unnest(news.jobs) reported, lateral (
          select child from edge where parent = reported and lo >= 0 limit 32) e);
    end if;
    if me.knows_gangs then
      news.jobs := news.jobs || gang_mates(news.jobs);
    end if;
    perform from job where id = any (news.jobs) order by id for update;
    if news.checkpoints is not null then
      foreach files in array news.checkpoints loop
        needs_courier := record_checkpoint(me, files) or needs_courier;
      end loop;
    end if;
    if cardinality(news.jobs) > 4 then
      succeeded := exists (select from unnest(news.ended) where cause = 'success');
      news.ended := record_plain(agent_id, news.ended, reported_at);
    end if;
    foreach r in array coalesce(news.ended, '{}') loop
      r.agent := agent_id;
      r.reported_at := reported_at;
      result := record_attempt(r);
      endings := endings || result.endings;
      dropped := dropped || result.dropped;
      if r.cause = 'success' then
        succeeded := true;
      else
        more_work := true;
        failures := case when is_quick_failure(r) then failures || (r.job, r.lo, r.hi)::tasks else failures end;
      end if;
    end loop;
    if news.made is not null or news.lost_inputs is not null then
      foreach files in array coalesce(news.made, '{}') loop
        needs_courier := record_made(me, files) or needs_courier;
      end loop;
      if news.lost_inputs is not null then
        endings := endings || await_producers(news.lost_inputs);
      end if;
    end if;
    if news.timings is not null then
      perform learn(me, news.timings);
    end if;
    if me.ended_at is null then
      foreach started in array coalesce(news.started, '{}') loop
        standing := record_start(agent_id, started, reported_at);
        needs_orders := needs_orders or standing is distinct from 'running';
        racing := case when standing = 'racing' then racing || started else racing end;
      end loop;
    end if;
    foreach returned in array coalesce(news.returned, '{}') loop
      perform take_back(agent_id, returned);
    end loop;
    -- A gang's member that was done may have been queued again since.
    if me.knows_gangs then
      endings := array(select e from unnest(endings) e where e.job_state is null or exists (
        select from job where id = e.job and ended_at is not null));
    end if;
    if endings is not null then
      more_work := settle(endings) or more_work;
    end if;
    if (endings is not null or more_work) and exists (select from unwanted) then
      perform cancel_unwanted(false);
    end if;

    if succeeded then
      me.strikes := null;
      me.succeeded_at := statement_timestamp();
      if exists (select from suspicion) then
        perform weigh_success(me, news.jobs);
      end if;
    elsif failures is not null then
      if me.strikes is null or me.struck_at < now() - interval '1 minute' then
        me.strikes := null;
        me.struck_at := now();
      end if;
      me.strikes := weigh_failures(me, failures);
    end if;
  end if;
  if news.resync then
    perform take_back_reserved(agent_id);
  end if;

  -- A gap in the numbers means that a crash undid an exchange that was not flushed.
  me.lapsed := (me.lapsed or sequence_number > me.sequence + 1) and news.resync is not true;
  me.hungry := false;
  if me.ended_at is not null then
    answer := '{"status":"replaced"';
  elsif me.lapsed then
    answer := '{"status":"resync"';
  else
    answer := '{"status":"ok"';
    for nudged in delete from nudge where host = me.host returning * loop
      needs_courier := needs_courier or nudged.for_courier;
      needs_planner := needs_planner or nudged.for_planner;
      needs_steward := needs_steward or nudged.for_steward;
      has_shards := has_shards or nudged.for_shards;
      if (nudged.taken).job is not null then
        taken := taken || nudged.taken;
      else
        recalls := recalls or coalesce(nudged.for_courier, nudged.for_planner, nudged.for_steward, nudged.for_shards) is null;
      end if;
      if nudged.purged_job is not null then
        purged := purged || nudged.purged_job;
      end if;
    end loop;
    if needs_courier then
      answer := answer || ',"courier":true';
    end if;
    if needs_planner then
      answer := answer || ',"planner":true';
    end if;
    if needs_steward then
      answer := answer || ',"steward":true';
    end if;
    if has_shards then
      answer := answer || ',"shards":true';
    end if;
    if needs_orders or recalls then
      answer := answer || ',"orders":' || orders_for(me, racing, purged, recalls);
    end if;
    answer := concat(answer, ',"taken":' || to_json(taken));

    if room_json is not null then
      space := json_populate_record(null::room, room_json);
      if space.takes_errands and exists (select from span where state = 'ready' and class < 0) then
        result := claim_errands(me, space.environments);
        work := result.work;
        environment_ids := result.environments;
      end if;
      if me.drained then
        space := null;
      end if;
    end if;
    if me.knows_gangs then
      result := meet_gangs(me, space);
      space := result.r;
      work := result.work || work;
      environment_ids := environment_ids || result.environments;
      booked := result.made;
      allows := result.allows;
      if result.work is not null then
        must_flush := true;
        me.books_after := 'infinity';  -- until another task has had its turn
      end if;
    end if;
    if space.cores is not null then
      if space.matches is not null then
        perform record_matches(agent_id, space.matches);
      end if;
      aside := me.struck_at is not null and is_set_aside(me);
      me.cores := coalesce(space.usable_cores, me.cores);
      me.power := coalesce(space.power, me.power);
      if me.is_shared then
        perform keep_accounts(me);
        taking := claim_fairly(me, aside, space, booked, allows, (null, false, false, null));
      else
        taking := claim(me, aside, space, booked, allows, null,
                        may_wait => news.jobs is null and news.resync is not true and work is null and me.knows_gangs is not true);
      end if;
      if taking.has_nice or space.with_nice is not null then
        taking := mind_nice(me, aside, space, taking);
      end if;
      result := taking;
      me.room := result.r;
      me.room.matches := null;
      me.hungry := (me.room).cores > 0 and not aside;
      me.knows_gangs := result.knows_gangs;
      if me.books_after = 'infinity' then
        me.books_after := case when result.work is null then me.books_after end;
      elsif (me.booking).class is not null and (result.made).class is null then
        me.books_after := now() + 4 * (now() - (me.booking).since);
      end if;
      me.booking := result.made;
      if booked.class is not null and result.work is not null then
        perform review_seats(me);
      end if;
      must_flush := must_flush or result.must_flush;
      work := work || result.work;
      environment_ids := environment_ids || result.environments;
      answer := concat(answer, result.more, case when me.hungry then ',"hungry":true' end);
      if me.hungry and work is null and space.has_chunks is not true and me.booking is null and exists (select from supermaster) then
        result := help_with_loops(me, me.room);
        me.room := result.r;
        work := result.work;
        environment_ids := result.environments;
        answer := concat(answer, ',"wake_in":' || result.wake_in);
      end if;
    end if;
    -- A batch job of a job's own is for one start.
    if me.only_job is not null and work is not null then
      update agent set drained = true where id = agent_id;
    end if;
    answer := concat(answer, ',"work":[', array_to_string(work, ','), ']');
    if environment_ids is not null then
      answer := answer || ',"environments":' || (
        select json_agg(json_build_array(id, case when owner = me.owner then variables else without_login(variables) end))
        from environment where id = any (environment_ids));
    end if;
  end if;
  answer := concat(answer, ',"dropped":' || to_json(dropped), ',"pushed":' || me.pushed, '}');

  if me.is_shared and (work is not null or space.cores is null) and me.ended_at is null then
    perform keep_accounts(me);
  end if;

  -- A result may have let a throttled task go, which an agent with no room cannot take.
  if more_work then
    perform announce_work(agent_id);
  elsif news.ended is not null and not me.hungry then
    perform announce_work(agent_id) where exists (select from job where id = any (news.jobs) and throttle is not null);
  end if;
  update agent set sequence = sequence_number, reply = answer, hungry = me.hungry,
                   room = me.room, pushed = null, lapsed = me.lapsed, strikes = me.strikes,
                   struck_at = me.struck_at, succeeded_at = me.succeeded_at,
                   booking = me.booking, books_after = me.books_after, knows_gangs = me.knows_gangs,
                   cores = me.cores, power = me.power, heard_at = now(), lease_until = clock_timestamp() + lease
  where id = agent_id;

  -- With nothing reported there is nothing to acknowledge, so the tasks start without waiting for
  -- the disk. The agent follows with a flush, and declares them again if a crash came first.
  if must_flush is not true then
    standing := set_config('synchronous_commit', 'off', true);
  end if;
  return answer;
end $$;
