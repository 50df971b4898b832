<!-- A desktop or laptop that someone also works on. As it is, this file describes this machine.
     For another: <host name="desk" url="ssh://me@desk.example.org" like="workstation"/>

     Cores, memory, GPUs and speed are measured. To keep some for the owner, add cores="4" and
     memory="8GB". -->
<hosts>
  <!-- The long lease rides out a change of network, and the cache stays small. -->
  <host name="workstation" url="fork://localhost" lease="2m" cache="5GB" interval="1m">
    <attribute name="Kind" value="workstation"/>
  </host>
</hosts>
