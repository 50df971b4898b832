-- Limits on how many rows are under way at once. A row has its turn from its admission to its end.

create or replace function stir(category_id bigint) returns void language sql as $$
  insert into stirred select category_id where not exists (select from stirred where category = category_id)
$$;

-- For a row whose parents have ended.
create or replace function ask_turn(j job) returns void language plpgsql as $$
declare
  has_turn boolean := exists (select from turn where job = j.id and admitted);
begin
  update span set state = case when has_turn then 'ready'::task_state else 'throttled' end
  where job = j.id and state = 'blocked';
  if found and not has_turn then
    insert into turn values (j.id, j.category, j.priority) on conflict (job) do update set priority = j.priority;
    perform stir(j.category);
  end if;
end $$;

create or replace function end_turn(j job) returns void language sql as $$
  delete from turn where job = j.id;
  select stir(j.category)
$$;

-- At the commit, all rows that one parent's end lets go are in line, and so go by their priorities.
create or replace function admit_turns() returns trigger
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
declare
  free bigint := (select most from category where id = new.category for update);
begin
  delete from stirred where category = new.category;
  free := free - (select count(*) from turn where category = new.category and admitted);
  with let_go as (
    update span set state = 'ready' where state = 'throttled' and job = any (array(
      select job from turn t where category = new.category and not admitted
        and exists (select from span where job = t.job and state = 'throttled' offset 0)
      order by priority desc, ticket limit greatest(free, 0)))
    returning job)
  update turn set admitted = true where job = any (array(select job from let_go));
  if found then
    perform announce_work();
  end if;
  return null;
end $$;

drop trigger if exists admission on stirred;
create constraint trigger admission after insert on stirred deferrable initially deferred
for each row execute function admit_turns();
