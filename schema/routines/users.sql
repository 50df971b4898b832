-- The logins of a store, and whose tasks each host runs.

-- Again after each migration, which makes the routines anew.
create or replace function grant_members() returns void language plpgsql as $$
declare
  who record;
begin
  for who in
    select * from (select name, true as calls from member union all select name, false from reader) logins
    where name <> current_user and to_regrole(quote_ident(name)) is not null
  loop
    execute format('grant usage on schema faust_views to %1$I; grant select on all tables in schema faust_views to %1$I', who.name);
    continue when not who.calls;
    execute format('grant usage on schema faust to %1$I; grant select on faust.migration to %1$I; grant execute on function %2$s to %1$I',
                   who.name, (select string_agg(oid::regprocedure::text, ', ') from pg_proc
                              where pronamespace = 'faust'::regnamespace and prosecdef and prorettype <> 'trigger'::regtype));
  end loop;
end $$;

-- A host's owner offers it, and each user accepts: by joining, if it is an administrator's or an agent's.
create or replace function guests_of(h host) returns name[] language sql stable as $$
  select array(
    select m.name from member m join member lender on lender.name = h.owner
    where h.shares and m.name <> h.owner and m.role <> 'agent' and (lender.role <> 'user' or h.owner = any (m.trusts))
    order by 1)
$$;

create or replace function review_sharing() returns void language sql as $$
  lock table host in share row exclusive mode;
  update host h set guests = guests_of(h) where guests <> guests_of(h);
  update agent set (guests, is_shared) = (select guests, guests <> '{}' from host where name = agent.host)
  where id = any (array(select id from agent where ended_at is null order by id for update));
  select wake_agents()
$$;

create or replace function begin_changing_logins() returns void language sql as $$
  lock table member in share row exclusive mode;
  insert into member (name, has_own_role, role) values (current_user, false, 'administrator')
  on conflict (name) do update set role = 'administrator' where member.role <> 'administrator'
$$;

-- Returns whether the role is new, and so has that password.
create or replace function make_role(who text, password text, only_reads boolean) returns boolean language plpgsql as $$
begin
  if exists (select from pg_roles where rolname = who) then
    return false;
  end if;
  execute format('create role %I login password %L', who, password);
  if only_reads then
    -- Being its member lets the store's routines end its sessions.
    execute format('alter role %1$I set search_path = faust_views; alter role %1$I set default_transaction_read_only = on;'
                   'alter role %1$I set jit = off; grant %1$I to %2$I', who, current_user);
  end if;
  return true;
exception when insufficient_privilege or reserved_name then
  perform refuse(format('cannot make the role %s: %s. Have the server''s administrator run CREATE ROLE %I LOGIN PASSWORD ''...'', then `faust user add` it%s',
                        who, sqlerrm, who, case when only_reads then ' with --role reader' end));
end $$;

-- As make_role(). A login whose role is missing, as after a restore, gets a new one.
create or replace function add_user(who text, password text, as_role text) returns boolean
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  had text;
  is_new boolean;
begin
  perform expect_administrator(), begin_changing_logins();
  had := (select role from login where name = who);
  if had is not null and exists (select from pg_roles where rolname = who) then
    perform refuse(format('%s is a user already; `faust user ls` lists them', who));
  elsif had <> as_role then
    perform refuse(format('%s had the role %s; add it as that, or remove it first', who, had));
  end if;
  as_role := coalesce(as_role, had, 'user');
  is_new := make_role(who, password, as_role = 'reader');
  if as_role = 'reader' then
    insert into reader values (who, null, null, is_new) on conflict (name) do update set has_own_role = true;
  else
    insert into member (name, has_own_role, role) values (who, is_new, as_role::member_role)
    on conflict (name) do update set has_own_role = true;
  end if;
  perform grant_members(), review_sharing();
  return is_new;
end $$;

-- The caller's own reader, which is made when it is first asked for.
create or replace function own_reader(out login name, out secret text)
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform pg_advisory_xact_lock(reader_lock());
  delete from reader where owner = session_user and to_regrole(quote_ident(name)) is null;
  insert into reader
  values ('faust_reader_' || left(md5(gen_random_uuid()::text), 10), session_user, md5(gen_random_uuid()::text), true)
  on conflict do nothing returning name, password into login, secret;
  if found then
    perform make_role(login, secret, true), grant_members();
  end if;
  select name, password into login, secret from reader where owner = session_user;
end $$;

create or replace function revoke_login(who name, drops_role boolean) returns void language plpgsql as $$
begin
  if to_regrole(quote_ident(who)) is null then
    return;
  end if;
  execute format('revoke all on all functions in schema faust from %1$I; revoke all on faust.migration from %1$I; '
                 'revoke all on all tables in schema faust_views from %1$I; revoke all on schema faust, faust_views from %1$I', who);
  begin
    if drops_role then
      execute format('drop role %I', who);
    end if;
  exception when dependent_objects_still_exist or insufficient_privilege then
    null;  -- it has other uses by now
  end;
end $$;

create or replace function known_user(who text) returns member language plpgsql as $$
declare
  m member;
begin
  perform begin_changing_logins();
  select * into m from member where name = who;
  if not found then
    raise exception using errcode = 'FA002', message = format('no user is named %s; `faust user ls` lists them', who);
  end if;
  return m;
end $$;

-- Their jobs' records stay, for the day that they are added again. Their files become the founder's.
create or replace function remove_user(who text, cancels boolean) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  m member;
  r reader;
begin
  perform expect_administrator() where not exists (select from reader where name = who and owner = session_user);
  for r in delete from reader where who in (name, owner) returning * loop
    perform revoke_login(r.name, r.has_own_role);
  end loop;
  if r.name = who then
    return;
  end if;
  m := known_user(who);
  if who in (current_user, session_user) then
    perform refuse(format(case when who = current_user then '%s made this store, and cannot leave it'
                               else '%s is you; have another administrator do that' end, who));
  end if;
  insert into unwanted (job, lo, hi, why)
  select j.id, 0, upper(positions), 'removed' from job j join application a on a.id = j.application
  where a.owner = who and j.ended_at is null order by j.id;
  if found and not cancels and m.role <> 'agent' then
    perform refuse(format('%s has jobs that have not ended; wait for them, or add --cancel', who));
  end if;
  perform cancel_unwanted(true);
  perform remove_host(name) from host where owner = who and removed is not true;
  perform pg_advisory_xact_lock(fs_lock());
  update fs_entry set owner = case when owner = who then current_user else owner end, access = nullif(access - who, '{}')
  where owner = who or access ? who;
  delete from member where name = who;
  update member set trusts = array_remove(trusts, who::name) where who = any (trusts);
  delete from charge where owner = who;
  perform revoke_login(who::name, m.has_own_role), review_sharing();
end $$;

create or replace function set_trust(who text, is_trusted boolean) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  if (known_user(who)).role <> 'user' then
    perform refuse(format('all users of this store trust the hosts that %s shares; keep a job off them with --on', who));
  end if;
  update member set trusts = array_remove(trusts, who::name) || case when is_trusted then array[who::name] end
  where name = session_user;
  perform review_sharing();
end $$;

create or replace function set_priority(who text, new_factor float8, resets boolean) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform expect_administrator(), known_user(who);
  update member set factor = coalesce(new_factor, factor), usage = case when resets then 0 else usage end where name = who;
  update charge set usage = 0 where owner = who and resets;
end $$;

create or replace function set_half_life(seconds float8) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_administrator();
  update identity set half_life = seconds
$$;

create or replace function read_users()
returns table (
  name text, role text, factor float8, usage float8, cores bigint, waiting bigint, is_founder boolean, is_you boolean,
  is_trusted boolean, can_log_in boolean, half_life float8)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select l.name, l.role, l.factor, coalesce(u.usage, 0), coalesce(t.cores, 0), coalesce(t.waiting, 0), l.name = current_user,
         l.name = session_user, exists (select from member where name = session_user and l.name = any (trusts)),
         to_regrole(quote_ident(l.name)) is not null, (select half_life from identity)
  from login l left join standings() u using (name) left join (
    select c.owner, sum((s.hi - s.lo) * c.cores) filter (where s.state = 'running')::bigint as cores,
           sum(s.hi - s.lo) filter (where s.state < 'running')::bigint as waiting
    from span s join class c on c.id = s.class where s.state <> 'done' and s.state <= 'running' group by 1) t on t.owner = l.name
  order by l.factor is null, 1
$$;
