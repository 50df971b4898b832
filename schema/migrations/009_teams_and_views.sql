-- Teams ------------------------------------------------------------------------------------------

create type member_role as enum ('administrator', 'user', 'agent');
alter table member
  add role member_role not null default 'user',
  add trusts name[] not null default '{}';  -- the users on whose shared hosts its tasks may run

-- A login that sees the views alone.
create table reader (
  name name primary key,
  owner name constraint one_reader_per_user unique,  -- it sees what this user does; if null, what all do
  password text,  -- of a user's own, who may ask for it again
  has_own_role boolean not null
);

alter table host add guests name[] not null default '{}';  -- the other users whose tasks it runs
alter table agent
  add guests name[] not null default '{}',
  add push_key text;  -- signs work in a notification, which any login could send
alter table shelf drop only_user, add users name[] not null default '{}';
delete from shelf;

alter table class add only_shared boolean not null default false;  -- another's agent submitted its tasks
drop index class_is_unique;
create unique index class_is_unique on class (
  owner, cores, memory, gpus, resources, hosts, members, md5(requirements), md5(preference), md5(attributes),
  nice, md5(folder), folder_mark, machine, only_shared);

-- History ----------------------------------------------------------------------------------------

-- The last plan before it started; later ones only guess when it will end.
alter table span add due_start timestamptz, add due_finish timestamptz;

drop index job_by_leader;
create index job_by_leader on job (leader);

-- An id begins with its transaction's, since the numbers of a sequence commit out of order.
create table event (
  id numeric primary key,
  at timestamptz not null default now(),
  kind text not null,
  job bigint,
  part bigint,
  first_index bigint,
  tasks bigint,
  host text,
  detail text
);
create sequence event_number maxvalue 999999999 cycle owned by event.id;

alter table identity
  add event_base numeric not null default 0,  -- added to transactions' ids, which a restore sets back
  add restored_at timestamptz,
  add events_pruned_to numeric not null default 0,
  add keeps_events interval not null default '7 days',
  add keeps_jobs interval;  -- null for ever
alter table pulse add swept_at timestamptz not null default now();

-- Of the jobs that were purged.
create table past_usage (
  day date not null,
  owner name not null,
  application text not null,
  host text not null,
  attempts bigint not null,
  core_seconds float8 not null,
  cpu_seconds float8 not null,
  primary key (day, owner, application, host)
);
