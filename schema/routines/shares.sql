-- Whose tasks get an agent's room: users in fair shares, and nice tasks what is left.

-- Whether some other agent has room for the class, so that no nice task need give way to it.
create or replace function has_room_elsewhere(c class, me agent) returns boolean language sql stable as $$
  select exists (
    select from agent a left join match m on m.agent = a.id and m.class = c.id
    where a.ended_at is null and a.id <> me.id and serves(a, c.owner) and a.hungry and a.booking is null
      and a.heard_at > now() - interval '3s' and may_run_on(c, a) and how_many_fit(c, a.room) > 0 and coalesce(m.allowed, true))
$$;

create or replace function with_haul(h haul, next haul) returns haul language sql immutable as $$
  select next.r, next.made, h.work || next.work, h.environments || next.environments, concat(h.more, next.more),
         h.must_flush or next.must_flush, next.knows_gangs, h.has_nice or next.has_nice
$$;

-- The user with the least part of all usage, times their factor, is first. Their part of the cores
-- that are held right now counts a tenth, which spreads many cores that fall free at once.
create or replace function in_turn(owners name[]) returns name[] language sql stable as $$
  select array(
    select name from (
      select name, factor * (usage / greatest(sum(usage) over (), 1e-9) + 0.1 * cores / (sum(cores) over () + 1)) as burden
      from standings() where name = any (owners)) rivals
    order by burden, name)
$$;

create or replace function claim_fairly(me agent, aside boolean, r room, made booking, allows leeway, within scope)
returns haul language plpgsql as $$
declare
  classes record := ready_classes(me, aside, r, within);
  owners name[] := array(
    select owner from unnest(classes.fitting) union select owner from unnest(classes.wide) c where fits_when_idle(c, me.host));
  h haul;
  next haul;
  booked record;
  last span;
begin
  if cardinality(owners) < 2 then
    select * into h from claim(me, aside, r, made, allows, within);
    return h;
  end if;
  r.reserve := 0;
  h := (r, made, null, null, ',"judge":' || to_json(classes.to_judge), null, me.knows_gangs, classes.has_nice);
  last.priority := -2147483648;
  last.rank := '-infinity';
  last.job := 0;
  within.most := 1 + r.cores / 32;
  while (h.r).cores > 0 loop
    within.owner := (in_turn(owners))[1];
    exit when within.owner is null;
    select * into next from claim(me, aside, h.r, made, allows, within);
    h := with_haul(h, next);
    if next.work is null then
      owners := array_remove(owners, within.owner);
    else
      perform keep_accounts(me);
    end if;
    -- A task that is too wide for now keeps its user's turn, or others' narrow ones would starve it.
    if made.class is null and not within.nice and (next.work is null or (next.made).class is not null) then
      booked := book(me, h.r, (ready_classes(me, aside, h.r, within)).wide, last);
      made := booked.made;
      allows := booked.allows;
      allows.priority := case when made.class is not null then 2147483647 end;
    end if;
  end loop;
  h.made := made;
  return h;
end $$;

-- After an agent's free room, `offered`, has had its ordinary tasks: gives out the room that nice
-- tasks hold, which the agent then stops, or else gives nice tasks what is left.
create or replace function mind_nice(me agent, aside boolean, offered room, h haul) returns haul language plpgsql as $$
declare
  left_over room := h.r;
  wider room;
  next haul;
begin
  left_over.reserve := 0;
  me.knows_gangs := h.knows_gangs;
  if offered.with_nice is not null and h.work is not null then
    h.more := concat(h.more, ',"wake_in":0');
  elsif offered.with_nice is not null then
    wider := jsonb_populate_record(left_over, offered.with_nice);
    next := claim_fairly(me, aside, wider, null, null, (null, false, true, null));
    if next.work is not null then
      left_over.cores := 0;
      next.r := left_over;
      next.made := null;
      return with_haul(h, next);
    elsif (h.made).class is not null then
      h.more := concat(h.more, ',"yield":true');
    end if;
  end if;
  if h.has_nice and left_over.cores > 0 and (h.made).class is null and strpos(coalesce(h.more, ''), '"contended"') = 0 then
    next := claim_fairly(me, aside, left_over, null, null, (null, true, false, null));
    h := with_haul(h, next);
  end if;
  return h;
end $$;
