-- What each user has used of late.

create or replace function decayed(usage float8, at timestamptz) returns float8 language sql stable as $$
  select case when usage > 1e-9 then usage * 0.5 ^ least(greatest(seconds_since(at), 0) / half_life, 100) else 0 end from identity
$$;

create or replace function standings() returns table (name name, factor float8, usage float8, cores bigint)
language sql stable as $$
  select m.name, m.factor, decayed(m.usage, m.at) + coalesce(sum(decayed(c.usage, c.at)), 0), coalesce(sum(c.cores), 0)
  from member m left join charge c on c.owner = m.name where m.role <> 'agent' group by m.name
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
