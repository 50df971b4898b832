// Every function of the LDAP library that bundles have in place of the real one.
extern "C" void* faust_no_ldap() { return nullptr; }
