<!-- A server with NVIDIA GPUs:
     <host name="gpu1" url="ssh://me@gpu1.example.org" like="gpu-box"/>

     All its GPUs are used. If only some are yours, add gpus="2,5", or gpus="2," for one. -->
<hosts>
  <!-- The use of GPUs changes quickly, so it is measured more often. -->
  <host name="gpu-box" url="ssh://gpu-box.example.org" interval="15s">
    <attribute name="Kind" value="gpu-box"/>
    <!-- If the home folder is small, add folder="/scratch/me/faust" and cache="200GB" above, and
         <directory name="scratch" path="/scratch/me"/> here. -->
  </host>
</hosts>
