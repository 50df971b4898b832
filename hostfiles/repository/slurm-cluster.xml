<!-- The login node of a Slurm cluster:
     <host name="hpc" url="ssh://me@login.example.org" like="slurm-cluster">
       <queue name="batch" partition="normal" nodes="4"/>
     </host> -->
<hosts>
  <!-- No tasks run on a login node, and it opens no port. The system's ssh can ask for a second
       factor. -->
  <host name="cluster" url="ssh://login.example.org" cores="0" peer_port="0" ssh="system"
        interval="1m">
    <attribute name="Kind" value="slurm-cluster"/>
    <!-- A probe prints one number, in MiB for a directory:
         <directory name="scratch" path="/scratch/me" interval="10m">
           <probe measures="quota_used">lfs quota -q -u "$USER" . | awk '{print $2 / 1024}'</probe>
         </directory> -->
    <!-- These count the whole cluster, and ask seldom, to spare its controller. -->
    <queue name="batch" system="slurm" walltime="1h" interval="5m">
      <probe measures="nodes_total">sinfo -h -o %F | cut -d/ -f4</probe>
      <probe measures="nodes_busy">sinfo -h -o %F | cut -d/ -f1</probe>
      <probe measures="nodes_down">sinfo -h -o %F | cut -d/ -f3</probe>
      <probe measures="nodes_queued">
        waiting=$(squeue -h -t pending -o %D) || exit
        echo "$waiting" | awk '{n += $1} END {print n + 0}'
      </probe>
    </queue>
  </host>
</hosts>
