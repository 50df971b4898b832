<!-- The login node of a Slurm cluster:
     <host name="hpc" url="ssh://me@login.example.org" like="slurm-cluster">
       <queue name="batch" partition="normal" nodes="4" arguments="-A myproject"/>
     </host> -->
<hosts>
  <!-- No tasks run on a login node, and it opens a port only for its own nodes. The system's ssh can ask for a second
       factor. -->
  <host name="cluster" url="ssh://login.example.org" cores="0" peer_port="0" ssh="system"
        interval="1m">
    <attribute name="Kind" value="slurm-cluster"/>
    <!-- A probe prints one number, in MiB for a directory:
         <directory name="scratch" path="/scratch/me" interval="10m">
           <probe measures="quota_used">lfs quota -q -u "$USER" . | awk '{print $2 / 1024}'</probe>
         </directory> -->
    <!-- With `nodes`, allocations of up to that many nodes follow the backlog. -->
    <queue name="batch" system="slurm" walltime="1h"/>
  </host>
</hosts>
