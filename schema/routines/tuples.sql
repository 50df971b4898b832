-- The tuples of durable spaces. agents/tuple/ does the same for hosted ones.

-- How long a waiter has to come for what is kept for it.
create or replace function waiters_turn() returns interval language sql immutable as $$ select interval '1s' $$;

create or replace function end_of_keys(first bytea, is_prefix boolean) returns bytea language sql immutable as $$
  select first || case when is_prefix then decode(repeat('ff', 1025), 'hex') else '\x00' end
$$;

-- The first tuples of the keys in [first, beyond), up to about 16 MiB.
create or replace function find_tuples(space_id bigint, first bytea, beyond bytea, most integer, takes boolean)
returns item[] language plpgsql as $$
declare
  items item[];
begin
  with keys as (
    select *, least(back - front, most - (sum(back - front) over (order by key) - (back - front)))::bigint as wanted
    from (select ctid as key_row, * from tuple_key where space = space_id and key >= first and key < beyond
          order by key limit most) leading_keys),
  chosen as (
    select * from (
      select key_row, key, holds, back, t.*, sum(length(value)) over (order by key, place) - length(value) as before
      from keys k, lateral (
        select ctid as own_row, place, value from tuple
        where space = space_id and key = k.key and place >= k.front and place < k.front + k.wanted offset 0) t) sized
    where before < 16 << 20),
  gone as (delete from tuple where takes and ctid = any (array(select own_row from chosen))),
  emptied as (delete from tuple_key where takes and ctid = any (array(select key_row from chosen where place = back - 1))),
  -- Only the last key can have any left.
  shortened as (
    update tuple_key k set front = last.place + 1
    from (select key_row, place, back from chosen order by key desc, place desc limit 1) last
    where takes and k.ctid = last.key_row and last.place < last.back - 1)
  select array_agg((key, holds, value)::item order by key, place) into items from chosen;
  return items;
end $$;

-- Tuples that return go in front, in their order.
create or replace function add_tuples(space_id bigint, items item[], are_returning boolean) returns void
language plpgsql as $$
declare
  clash record;
begin
  with given as (
    select *, case when holds = 'set' then sha256(int4send(length(key)) || key || value) end as digest
    from unnest(items) with ordinality),
  fresh as (
    select * from given where digest is null
    union all
    (select distinct on (digest) * from given g
     where digest is not null and (select true from tuple where space = space_id and digest = g.digest limit 1) is null
     order by digest, ordinality)),
  numbered as (
    select f.*, row_number() over alike as nth, count(*) over alike as total, k.key_row, k.front, k.back,
           coalesce(k.holds, first_value(f.holds) over alike) as held
    from fresh f left join lateral (
      select ctid as key_row, * from tuple_key where space = space_id and key = f.key offset 0) k on true
    window alike as (partition by f.key order by ordinality rows between unbounded preceding and unbounded following)),
  keys as (
    select key_row, key, held, coalesce(front, 0) - case when are_returning or held = 'stack' then total else 0 end as front,
           coalesce(back, 0) + case when are_returning or held = 'stack' then 0 else total end as back
    from numbered where nth = 1),
  opened as (insert into tuple_key select space_id, key, held, front, back from keys where key_row is null),
  lengthened as (update tuple_key k set front = keys.front, back = keys.back from keys where k.ctid = key_row),
  added as (
    insert into tuple
    select space_id, key, case when are_returning then coalesce(front, 0) - total + nth - 1
                               when held = 'stack' then coalesce(front, 0) - nth
                               else coalesce(back, 0) + nth - 1 end, value, digest
    from numbered)
  select key, held, holds into clash from numbered where held <> holds and not are_returning limit 1;
  if found then
    perform refuse(format('the key "%s" holds a %s, not a %s; put it as a %2$s, or take all its tuples first',
                          encode(clash.key, 'escape'), clash.held, clash.holds));
  end if;
  if exists (select from tuple_waiter where space = space_id) then
    perform serve_waiters(space_id, items);
  end if;
end $$;

create or replace function first_waiter(space_id bigint, wanted bytea, has_prefixes boolean)
returns setof tuple_waiter language sql stable as $$
  select w.* from generate_series(-1, case when has_prefixes then length(wanted) else -1 end) size, lateral (
    select * from tuple_waiter
    where space = space_id and is_prefix = (size >= 0)
      and key = case when size >= 0 then substring(wanted for size) else wanted end
    order by ticket limit 1) w
  order by ticket limit 1
$$;

create or replace function serve_waiters(space_id bigint, items item[]) returns void language plpgsql as $$
declare
  has_prefixes boolean := exists (select from tuple_waiter where space = space_id and is_prefix);
  wanted bytea;
  w tuple_waiter;
  kept item[];
begin
  for wanted in
    select i.key from (select distinct key from unnest(items)) i, first_waiter(space_id, i.key, has_prefixes) order by 1
  loop
    loop
      select * into w from first_waiter(space_id, wanted, has_prefixes);
      exit when not found;
      if w.until > clock_timestamp() then
        kept := find_tuples(space_id, wanted, end_of_keys(wanted, false), w.most, w.takes);
        exit when kept is null;
        -- A copy holds up nobody, so it can wait for longer.
        insert into tuple_offer values (space_id, w.caller, kept, not w.takes,
                                        clock_timestamp() + waiters_turn() * case when w.takes then 1 else 60 end);
        perform pg_notify('faust_' || w.watcher, w.caller::text);
      end if;
      delete from tuple_waiter where space = space_id and caller = w.caller;
    end loop;
  end loop;
end $$;

-- Where one waiter is dead, many may be. So all in its line are called, and get one turn together.
create or replace function withdraw_late_offers(space_id bigint, spared bigint) returns void language plpgsql as $$
declare
  late item[];
  o tuple_offer;
  w tuple_waiter;
begin
  for o in
    with gone as (delete from tuple_offer where space = space_id and until < statement_timestamp() and caller <> spared returning *)
    select * from gone where not is_copy order by until
  loop
    late := late || o.items;
  end loop;
  if late is not null then
    for w in
      update tuple_waiter set until = clock_timestamp() + waiters_turn()
      where space = space_id and until > clock_timestamp() + waiters_turn()
        and (is_prefix or key in (select key from unnest(late)))
      returning *
    loop
      perform pg_notify('faust_' || w.watcher, w.caller::text);
    end loop;
    perform add_tuples(space_id, late, true);
  end if;
end $$;

create or replace function leave_line(space_id bigint, caller_id bigint) returns void language plpgsql as $$
declare
  o tuple_offer;
begin
  delete from tuple_waiter where space = space_id and caller = caller_id;
  delete from tuple_offer where space = space_id and caller = caller_id returning * into o;
  if not o.is_copy then
    perform add_tuples(space_id, o.items, true);
  end if;
end $$;

-- A take or a read. If there is nothing, it joins the line or leaves it.
create or replace function look_for_tuples(space_id bigint, r tuple_request, out items item[], out ticket bigint)
language plpgsql as $$
begin
  if r.ticket is not null and r.job is not null and any_in(r.job, r.position, r.position + 1, '{canceled}') then
    perform leave_line(space_id, r.caller);
    ticket := r.ticket;
    return;
  end if;
  delete from tuple_offer o where space = space_id and caller = r.caller returning o.items into items;
  items := coalesce(items, find_tuples(space_id, r.key, end_of_keys(r.key, r.is_prefix), r.most, r.verb = 'take'));
  if items is not null and r.tie is not null then
    if not exists (select from tie where id = r.tie and succeeded is null) then
      perform refuse('this attempt has ended or was given up for lost, so no take can be tied to it');
    end if;
    insert into tuple_hold (tie, space, caller, items) values (r.tie, space_id, r.caller, items);
  elsif items is null and r.stays then
    ticket := coalesce(r.ticket, nextval('tuple_ticket'));
    -- A place in line is not worth a flush: its waiter looks again after a crash.
    perform set_config('synchronous_commit', 'off', true) where pg_current_xact_id_if_assigned() is null and not r.repeated;
    insert into tuple_waiter values (
      space_id, r.caller, r.key, r.is_prefix, ticket, r.verb = 'take', r.most, r.watcher, now() + interval '1 minute')
    on conflict (space, caller) do update set until = excluded.until;
  elsif items is null then
    delete from tuple_waiter where space = space_id and caller = r.caller;
  end if;
end $$;

-- Replaces the key's first tuple. With two values, only if it equals the first of them. An empty
-- value stands for no tuple. Returns the one that it found.
create or replace function swap_tuple(space_id bigint, wanted bytea, contents bytea[], out status text, out items item[])
language plpgsql as $$
declare
  next bytea := contents[cardinality(contents)];
begin
  items := find_tuples(space_id, wanted, end_of_keys(wanted, false), 1, false);
  if cardinality(contents) = 2 and contents[1] <> coalesce((items[1]).value, '') then
    status := 'differs';
    return;
  end if;
  status := 'done';
  if items is not null then
    perform find_tuples(space_id, wanted, end_of_keys(wanted, false), 1, true);
  end if;
  if next <> '' then
    perform add_tuples(space_id, array[(wanted, 'queue', next)::item], true);
  end if;
end $$;

-- One request, which takes effect once. The first row has the status, the ticket, and in how many
-- seconds an offer to another may lapse; the others are tuples. All is text, as the rows are read raw.
create or replace function tuple_v1(space_id bigint, request json, keys bytea[], kinds text, contents bytea[])
returns table (key bytea, holds text, value bytea) language plpgsql security definer
set search_path = faust, pg_temp set enable_seqscan = off set enable_bitmapscan = off
set plan_cache_mode = force_generic_plan set jit = off as $$
#variable_conflict use_column
declare
  r tuple_request := json_populate_record(null::tuple_request, request);
  locked text := pg_advisory_xact_lock(space_id);
  last record;
  result record;
  outcome text := 'done';
  found_items item[];
  given_ticket bigint;
  lapse float8;
begin
  select t.number, t.status, t.items, (select min(until) from tuple_offer where space = space_id) as lapses_at into last
  from space s left join tuple_receipt t on t.space = s.id and t.caller = r.caller
  where s.id = space_id and (owner = session_user or acts_for(owner));
  if not found then
    return query select null::bytea, 'gone', null::bytea;
    return;
  elsif last.lapses_at < statement_timestamp() then
    perform withdraw_late_offers(space_id, r.caller);
  end if;

  if r.number <= last.number then
    outcome := last.status;
    found_items := last.items;
  else
    case r.verb
      when 'put' then
        perform add_tuples(space_id, array(
          select (k, h, v)::item from unnest(keys, string_to_array(kinds, ' ')::holding[], contents) given(k, h, v)), false);
      when 'take', 'read' then
        result := look_for_tuples(space_id, r);
        found_items := result.items;
        given_ticket := result.ticket;
        if found_items is null then
          outcome := 'empty';
          lapse := -seconds_since((select min(until) from tuple_offer where space = space_id and not is_copy));
        end if;
      when 'swap' then
        result := swap_tuple(space_id, r.key, contents);
        outcome := result.status;
        found_items := result.items;
      when 'undo' then
        delete from tuple_hold where tie = r.tie and id = (select max(id) from tuple_hold where tie = r.tie and caller = r.caller);
        if found or r.tie is null then
          perform add_tuples(space_id, last.items, true);
        end if;
      when 'leave' then
        perform leave_line(space_id, r.caller);
      when 'list' then
        found_items := array(
          select (key, holds, convert_to((back - front)::text, 'UTF8'))::item from tuple_key
          where space = space_id and key >= greatest(r.key, r.after || '\x00'::bytea) and key < end_of_keys(r.key, true)
          order by key limit r.most);
    end case;
    -- A first try that comes after its repeat must do nothing, even if the repeat did nothing.
    if r.repeated or outcome = 'done' and r.verb not in ('read', 'list') then
      insert into tuple_receipt values (space_id, r.caller, r.number, outcome, found_items)
      on conflict (space, caller) do update set (number, status, items, at) = (r.number, outcome, found_items, now());
    end if;
  end if;
  return query
    select convert_to(given_ticket::text, 'UTF8'), outcome, convert_to(lapse::text, 'UTF8')
    union all select i.key, i.holds::text, i.value from unnest(found_items) i;
end $$;
