-- Who may do what. Logins have no rights on tables, so each routine that they may call begins with
-- one of these, or keeps to the caller's own rows, or takes an id that only its holder knows.

-- Within a routine that runs with its definer's rights.
create or replace function is_founder() returns boolean language sql stable as $$
  select pg_has_role(session_user, current_user, 'member')
$$;

create or replace function is_administrator() returns boolean language plpgsql stable as $$
begin
  return is_founder() or exists (select from member where name = session_user and role = 'administrator');
end $$;

create or replace function expect_administrator() returns void language sql as $$
  select refuse(format('only an administrator of this store can do that; ask %s', current_user)) where not is_administrator()
$$;

create or replace function serves(a agent, who name) returns boolean language sql immutable as $$
  select a.owner = who or who = any (a.guests)
$$;

-- A task reaches the store with its agent's login, which acts for the task's user as long as it holds one.
create or replace function acts_for(who name) returns boolean language plpgsql stable as $$
begin
  if who = session_user then
    return true;
  end if;
  return exists (select from agent a join span s on s.agent = a.id join class c on c.id = s.class
                 where a.owner = session_user and a.ended_at is null and c.owner = who);
end $$;

create or replace function owner_of(job_id bigint) returns name language plpgsql stable as $$
begin
  return (select a.owner from job j join application a on a.id = j.application where j.id = job_id);
end $$;

-- For a call that a task of this job makes, if one does.
create or replace function user_of(job_id bigint) returns name language sql stable as $$
  select coalesce((select who from owner_of(job_id) who where acts_for(who)), session_user)
$$;

-- These pass over what does not exist, which is their callers' to report.
create or replace function expect_job(job_id bigint, as_its_user boolean default false) returns void
language plpgsql stable as $$
declare
  who name;
begin
  if not is_founder() then
    who := owner_of(job_id);
    if who <> session_user and not is_administrator() and (as_its_user or not acts_for(who)) then
      perform refuse(format('job %s belongs to the user %s', job_id, who));
    end if;
  end if;
end $$;

create or replace function expect_owner(who name, thing text) returns void language plpgsql stable as $$
begin
  if who <> session_user and not is_administrator() then
    perform refuse(format('%s belongs to the user %s; ask them', thing, who));
  end if;
end $$;

create or replace function expect_own_host(host_name text) returns void language plpgsql stable as $$
begin
  perform expect_owner(owner, 'the host ' || name) from host where name = host_name;
end $$;

-- Before a file is recorded as being there, which lets others read that path. A name that is free may be anyone's later.
create or replace function expect_holder(host_name text) returns void language plpgsql stable as $$
begin
  if host_name is not null and not is_founder() then
    perform expect_own_host(host_name);
    perform refuse(format('the host %s is not yours; `faust up` adds this machine', host_name))
    where not exists (select from host where name = host_name and owner = session_user);
  end if;
end $$;

create or replace function expect_own_agent(agent_id bigint) returns void language plpgsql stable as $$
begin
  perform expect_owner(owner, 'the host ' || host) from agent where id = agent_id;
end $$;

create or replace function expect_own_pool(pool_name text) returns void language sql stable as $$
  select expect_owner(owner, 'the pool ' || name) from pool where name = pool_name
$$;

create or replace function expect_own_allocation(allocation_id bigint) returns void language sql stable as $$
  select expect_own_pool(pool) from allocation where id = allocation_id
$$;

create or replace function expect_space(space_id bigint) returns void language plpgsql stable as $$
begin
  perform expect_owner(owner, 'that tuple space') from space where id = space_id and not acts_for(owner);
end $$;

-- All that new jobs refer to is their submitter's own.
create or replace function expect_own_terms(application_id integer, jobs job[], edges edge[]) returns void
language plpgsql as $$
begin
  perform refuse('a job may use only its submitter''s own application, needs and environment')
  where not exists (select from application where id = application_id and owner = session_user) or exists (
    select from (select distinct class, case when caller is null then environment end as environment, added_environment from unnest(jobs)) j
    where not exists (select from class where id = j.class and owner = session_user) or exists (
      select from unnest(array[j.environment, j.added_environment]) wanted
      where wanted is not null and not exists (select from environment where id = wanted and owner = session_user)));
  perform expect_job(id) from (select caller from unnest(jobs) union select parent from unnest(edges)) others(id) where id > 0;
end $$;

create or replace function may_report(me agent, job_id bigint) returns boolean language plpgsql stable as $$
begin
  return serves(me, owner_of(job_id)) is not false or exists (select from span where agent = me.id and job = job_id);
end $$;

-- Leaves out what an agent says of jobs that it was never meant to have.
create or replace function within_rights(me agent, news report) returns report language plpgsql as $$
declare
  denied bigint[] := array(
    select job from (
      select job from unnest(news.ended) union select job from unnest(news.started)
      union select job from unnest(news.made || news.checkpoints) union select job from unnest(news.timings)
      union select unnest(array[job, producer]) from unnest(news.lost_inputs)) named
    where not may_report(me, job));
begin
  if denied <> '{}' then
    news.ended := nullif(array(select x from unnest(news.ended) x where job <> all (denied)), '{}');
    news.started := array(select x from unnest(news.started) x where job <> all (denied));
    news.made := array(select x from unnest(news.made) x where job <> all (denied));
    news.checkpoints := array(select x from unnest(news.checkpoints) x where job <> all (denied));
    news.timings := array(select x from unnest(news.timings) x where job <> all (denied));
    news.lost_inputs := array(select x from unnest(news.lost_inputs) x where not array[job, producer] && denied);
  end if;
  return news;
end $$;

-- Another's agent has its own way to the store, and is not to learn the submitter's.
create or replace function without_login(variables bytea) returns bytea language sql immutable as $$
  select decode(coalesce(string_agg(one || '\000', ''), ''), 'escape')
  from string_to_table(replace(encode(variables, 'escape'), '\\', '\134'), '\000') one
  where one !~ '^$|^(FAUST_STORE|FAUST_HOME|PGPASSWORD)='
$$;

-- Anyone may propose seats, so they must be on hosts that the gang may use, and at those hosts' addresses.
create or replace function may_seat(gang_id bigint, hosts text[], peers text[]) returns boolean language sql stable as $$
  select is_founder() or not exists (
    select from rows_of(gang_id) m join span s on s.job = m.id join class c on c.id = s.class, generate_series(s.lo, s.hi - 1) p, agent a
    where a.host = may_seat.hosts[m.first_index + p + 1] and a.ended_at is null and (
      serves(a, c.owner) and may_run_on(c, a) and peers[m.first_index + p + 1] = any ('127.0.0.1'::text || string_to_array((
        select attributes ->> 'network' from advert where path = '/resources/' || a.host || '/description'), ' '))) is not true)
$$;

-- Whether the host has told the store that this content is at that path, or a node of it has.
create or replace function is_copy_on(holder text, of_digest text, at_path bytea) returns boolean
language sql stable security definer set search_path = faust, pg_temp as $$
  select exists (select from copy c join host h on h.name = c.host
                 where c.digest = of_digest and holder in (h.name, h.head) and path_on(h, c) = at_path)
$$;

-- Of another user's host, one may read a content that one knows, and the logs of one's jobs.
create or replace function expect_readable(holder text, of_digest text, at_path bytea) returns void
language plpgsql stable as $$
declare
  logs bytea;
  log_of bigint;
begin
  select coalesce(head.folder, h.folder) || '/output/' into logs
  from host h left join host head on head.name = h.head where h.name = holder and h.owner <> session_user;
  if found and at_path <> '' and not is_copy_on(holder, of_digest, at_path) then
    if position(logs in at_path) = 1 then
      log_of := substring(encode(substring(at_path from length(logs) + 1), 'escape') from '^(\d{1,18})\D[^/]*$');
    end if;
    perform refuse(format('that file on %s is not yours to read', holder)) where owner_of(log_of) is null;
    perform expect_job(log_of);
  end if;
end $$;
