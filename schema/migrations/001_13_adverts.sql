create table advert (
  path text collate "C" primary key,
  owner name not null default session_user,
  attributes jsonb not null,
  version bigint not null,
  expires_at timestamptz
);
create sequence advert_version;
create index advert_by_expiry on advert (expires_at) where expires_at is not null;

-- Versions commit out of order, so a watcher's cursor is a snapshot of transaction ids.
create table advert_change (
  version bigint primary key,
  path text collate "C" not null,
  attributes jsonb,  -- null for a removal
  made_in xid8 not null default pg_current_xact_id(),
  at timestamptz not null default now()
);
create index advert_change_by_transaction on advert_change (made_in);

create table advert_watcher (
  token bigint not null,
  path text collate "C" not null,
  until timestamptz not null,
  primary key (token, path)
);
