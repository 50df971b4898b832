-- The roles that use this store beside the one that made it, and what each has used.

-- Within a routine that runs with its definer's rights.
create or replace function is_founder() returns boolean language sql stable as $$
  select pg_has_role(session_user, current_user, 'member')
$$;

create or replace function expect_founder() returns void language sql as $$
  select refuse(format('only %s, who made this store, can change its users; ask them', current_user)) where not is_founder()
$$;

create or replace function expect_own_host(host_name text) returns void language sql as $$
  select refuse(format('the host %s belongs to the user %s; ask them', name, owner))
  from host where name = host_name and owner <> session_user and not is_founder()
$$;

-- Again after each migration, which makes the routines anew.
create or replace function grant_members() returns void language plpgsql as $$
declare
  who name;
begin
  for who in select name from member where name <> current_user and to_regrole(quote_ident(name)) is not null loop
    execute format('grant usage on schema faust to %1$I; grant select on faust.migration to %1$I; grant execute on function %2$s to %1$I',
                   who, (select string_agg(oid::regprocedure::text, ', ') from pg_proc
                         where pronamespace = 'faust'::regnamespace and prosecdef));
  end loop;
end $$;

create or replace function review_sharing() returns void language sql as $$
  update agent set is_shared = (select shares from host where name = agent.host) and (select count(*) > 1 from member)
  where id = any (array(select id from agent where ended_at is null order by id for update))
$$;

-- Returns whether the role is new, and so has that password.
create or replace function add_user(who text, password text) returns boolean
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  is_new boolean := not exists (select from pg_roles where rolname = who);
begin
  perform expect_founder();
  lock table member in share row exclusive mode;
  insert into member (name, has_own_role) values (current_user, false) on conflict do nothing;
  if exists (select from member where name = who) then
    perform refuse(format('%s is a user already; `faust user ls` lists them', who));
  elsif is_new then
    begin
      execute format('create role %I login password %L', who, password);
    exception when insufficient_privilege or reserved_name then
      perform refuse(format('cannot make the role %s: %s. Have the server''s administrator run CREATE ROLE %I LOGIN PASSWORD ''...'', then add it again',
                            who, sqlerrm, who));
    end;
  end if;
  insert into member (name, has_own_role) values (who, is_new);
  perform grant_members(), review_sharing(), wake_agents();
  return is_new;
end $$;

create or replace function known_user(who text) returns member language plpgsql as $$
declare
  m member;
begin
  perform expect_founder();
  insert into member (name, has_own_role) values (current_user, false) on conflict do nothing;
  select * into m from member where name = who for update;
  if not found then
    raise exception using errcode = 'FA002', message = format('no user is named %s; `faust user ls` lists them', who);
  end if;
  return m;
end $$;

-- Their jobs' records stay, for the day that they are added again. Their files become the founder's.
create or replace function remove_user(who text, cancels boolean) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  m member := known_user(who);
begin
  if who = current_user then
    perform refuse(format('%s made this store, and cannot leave it', who));
  end if;
  insert into unwanted (job, lo, hi, why)
  select j.id, 0, upper(positions), 'removed' from job j join application a on a.id = j.application
  where a.owner = who and j.ended_at is null order by j.id;
  if found and not cancels then
    perform refuse(format('%s has jobs that have not ended; wait for them, or add --cancel', who));
  end if;
  perform cancel_unwanted(true);
  perform remove_host(name) from host where owner = who and removed is not true;
  perform pg_advisory_xact_lock(fs_lock());
  update fs_entry set owner = case when owner = who then current_user else owner end, access = nullif(access - who, '{}')
  where owner = who or access ? who;
  delete from member where name = who;
  delete from charge where owner = who;
  if to_regrole(quote_ident(who)) is not null then
    execute format('revoke all on all functions in schema faust from %1$I; revoke all on faust.migration from %1$I; '
                   'revoke all on schema faust from %1$I', who);
    begin
      if m.has_own_role then
        execute format('drop role %I', who);
      end if;
    exception when dependent_objects_still_exist or insufficient_privilege then
      null;  -- it has other uses by now
    end;
  end if;
  perform review_sharing();
end $$;

create or replace function set_priority(who text, new_factor float8, resets boolean) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform known_user(who);
  update member set factor = coalesce(new_factor, factor), usage = case when resets then 0 else usage end where name = who;
  update charge set usage = 0 where owner = who and resets;
end $$;

create or replace function set_half_life(seconds float8) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_founder();
  update identity set half_life = seconds
$$;

create or replace function decayed(usage float8, at timestamptz) returns float8 language sql stable as $$
  select case when usage > 1e-9 then usage * 0.5 ^ least(greatest(seconds_since(at), 0) / half_life, 100) else 0 end from identity
$$;

create or replace function standings() returns table (name name, factor float8, usage float8, cores bigint)
language sql stable as $$
  select m.name, m.factor, decayed(m.usage, m.at) + coalesce(sum(decayed(c.usage, c.at)), 0), coalesce(sum(c.cores), 0)
  from member m left join charge c on c.owner = m.name group by m.name
$$;

create or replace function read_users()
returns table (name text, factor float8, usage float8, cores bigint, waiting bigint, is_founder boolean, is_you boolean, half_life float8)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select u.name, u.factor, u.usage, coalesce(t.cores, 0), coalesce(t.waiting, 0), u.name = current_user, u.name = session_user,
         (select half_life from identity)
  from (select * from standings() union all select current_user, 1, 0, 0 where not exists (select from member)) u
  left join (
    select c.owner, sum((s.hi - s.lo) * c.cores) filter (where s.state = 'running')::bigint as cores,
           sum(s.hi - s.lo) filter (where s.state < 'running')::bigint as waiting
    from span s join class c on c.id = s.class where s.state <> 'done' and s.state <= 'running' group by 1) t on t.owner = u.name
  order by 1
$$;

-- Charges for the cores that were held since the last call, and notes those that are held now.
create or replace function keep_accounts(me agent) returns void language plpgsql as $$
begin
  insert into charge as k
  select me.id, owner, least(coalesce(held.cores, 0), me.cores), 0, clock_timestamp() from (
    select c.owner, sum((s.hi - s.lo) * c.cores) as cores from span s join class c on c.id = s.class
    where s.agent = me.id and not c.nice group by 1) held
  full join (select owner from charge where agent = me.id and cores > 0) earlier using (owner)
  on conflict (agent, owner) do update set cores = excluded.cores, at = excluded.at,
    usage = decayed(k.usage, k.at) + k.cores * extract(epoch from excluded.at - k.at);
end $$;

create or replace function close_accounts(agent_id bigint) returns void language sql as $$
  with closed as (delete from charge where agent = agent_id returning *)
  update member m set usage = decayed(m.usage, m.at) + decayed(c.usage, c.at), at = now() from closed c where c.owner = m.name
$$;
