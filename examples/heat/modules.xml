<!-- Copy build/examples/heat-module beside this file. It takes five cores, of any hosts. -->
<simulation name="heat">
  <space kind="hosted" shards="4"/>
  <boundary name="edges"/>
  <module name="strip" program="./heat-module" copies="4">
    <reads boundary="edges"/>
    <writes boundary="edges"/>
  </module>
  <module name="writer" program="./heat-module">
    <out>plate.txt</out>
  </module>
</simulation>
