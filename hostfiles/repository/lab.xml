<!-- A room of machines on one switch. Copy this file and put in their addresses, or write
     <host name="pc07" url="ssh://me@pc07.example.org" like="lab"/> for each. -->
<hosts>
  <host name="pc01" url="ssh://pc01.example.org" site="lab" lease="1m">
    <attribute name="Kind" value="lab"/>
    <!-- Shared folders are detected. To say so outright, give them one name on all hosts:
         <directory name="home" path="~" shared="lab-home"/> -->
  </host>
  <host name="pc02" url="ssh://pc02.example.org" site="lab" lease="1m">
    <attribute name="Kind" value="lab"/>
  </host>
  <!-- Between any two machines of the site. Leave it out to have it measured. -->
  <link from="lab" to="lab" bandwidth="1Gbit/s" latency="1ms"/>
</hosts>
