-- What the public views are made of, and share with the routines. A view uses no routine: a migration
-- drops those, and would take with them the views that users have built on these.

create schema if not exists faust_views;

create or replace function faust_views.as_text(bytes bytea) returns text language plpgsql immutable strict as $$
declare
  -- The end of a stream may begin within a character.
  plain bytea := ltrim(bytes, '\x808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf');
begin
  if position('\x00'::bytea in plain) > 0 then
    plain := decode(rtrim(replace(replace(encode(plain, 'escape'), '\\', '\134'), '\000', ' ')), 'escape');
  end if;
  return convert_from(plain, 'UTF8');
exception when data_exception then
  return encode(plain, 'escape');
end $$;

create or replace function faust_views.as_number(written text) returns float8 language sql immutable as $$
  select case when written ~ '^-?\d{1,30}(\.\d{1,30})?(e[-+]?\d\d?)?$' then written::float8 end
$$;

create or replace view founder as select pg_get_userbyid(nspowner) as name from pg_namespace where nspname = 'faust';

create or replace view login as
select name, role::text, case when role <> 'agent' then factor end as factor from member
union all select name, 'administrator', 1 from founder where name not in (select name from member)
union all select name, 'reader', null from reader;

-- Whose commands, messages, logs and files this login sees.
create or replace view viewer as
select who as name, exists (select from pg_roles r, founder f where r.rolname = who and pg_has_role(r.oid, f.name, 'member'))
                    or exists (select from member where name = who and role = 'administrator') as sees_all
from coalesce((select owner from reader where name = session_user), session_user) who;

create or replace view host_standing as
select h.name, case
  when d.state = 'needs login' and (d.route = 'tunnel' or coalesce(a.lease_until <= now(), true)) then 'needs login'
  when a.lease_until >= now() then case
    when d.state = 'unreachable' and d.route = 'tunnel' then 'unreachable'
    when a.draining or a.drained then 'draining'
    when exists (select from suspicion where agent = a.id and verdict <> 'cleared' and until > now()) then 'set aside' else 'up' end
  when d.state = 'failed' or a.id is null and h.problem is not null then 'failed'
  when a.id is not null then 'lost'
  when d.state in ('deploying', 'unreachable') then d.state::text else 'down' end as state
from host h left join agent a on a.host = h.name and a.ended_at is null left join deployment d on d.host = h.name;

create or replace view pool_standing as
select name, case
  when removed then 'removing' when refusal is not null then 'failed'
  when not exists (select from agent where host = p.host and ended_at is null and lease_until > now()) then 'unreachable'
  when failures >= 3 then 'paused'
  when exists (select from allocation where pool = p.name and state <> 'ended') then 'active'
  when budget - spent < least(walltime, 60) then 'spent' else 'idle' end as state
from pool p;

-- An overseer's own task is nothing that its user submitted.
create or replace view shown_job as
select j.id, j.leader, j.first_index, j.index_step, j.name, j.role, j.has_callees, a.owner, a.name as application,
       (select sees_all from viewer) or a.owner = (select name from viewer) as is_open
from job j join application a on a.id = j.application where j.role is distinct from 'overseer';

-- A row of functions' successes has one time for all of them.
create or replace view attempt_usage as
select t.job as part, (t.reported_at at time zone 'UTC')::date as day, a.owner, a.name as application, n.host, t.hi - t.lo as attempts,
       coalesce(t.cores, c.cores) * spent.wall as core_seconds, spent.cpu as cpu_seconds
from attempt t join job j on j.id = t.job join application a on a.id = j.application
join class c on c.id = case when j.has_edited_cores is null then j.class
                            else (select class from span where job = t.job and hi >= t.hi order by hi limit 1) end
join agent n on n.id = t.agent,
lateral (select coalesce(avg(coalesce(wall, ago)), 0) * (t.hi - t.lo) as wall, coalesce(avg(cpu), 0) * (t.hi - t.lo) as cpu
         from unnest(t.wall, t.cpu, t.started_ago) each_task(wall, cpu, ago)) spent
where c.cores > 0;
