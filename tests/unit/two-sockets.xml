<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xffff" complete_cpuset="0xffff" allowed_cpuset="0xffff" nodeset="0x3" complete_nodeset="0x3" allowed_nodeset="0x3">
    <object type="Package" os_index="0" cpuset="0xf0f" complete_cpuset="0xf0f" nodeset="0x1" complete_nodeset="0x1">
      <object type="NUMANode" os_index="0" cpuset="0xf0f" complete_cpuset="0xf0f" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="Core" os_index="0" cpuset="0x101" complete_cpuset="0x101" nodeset="0x1" complete_nodeset="0x1">
        <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
        <object type="PU" os_index="8" cpuset="0x100" complete_cpuset="0x100" nodeset="0x1" complete_nodeset="0x1"/>
      </object>
      <object type="Core" os_index="1" cpuset="0x202" complete_cpuset="0x202" nodeset="0x1" complete_nodeset="0x1">
        <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
        <object type="PU" os_index="9" cpuset="0x200" complete_cpuset="0x200" nodeset="0x1" complete_nodeset="0x1"/>
      </object>
      <object type="Core" os_index="2" cpuset="0x404" complete_cpuset="0x404" nodeset="0x1" complete_nodeset="0x1">
        <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x1" complete_nodeset="0x1"/>
        <object type="PU" os_index="10" cpuset="0x400" complete_cpuset="0x400" nodeset="0x1" complete_nodeset="0x1"/>
      </object>
      <object type="Core" os_index="3" cpuset="0x808" complete_cpuset="0x808" nodeset="0x1" complete_nodeset="0x1">
        <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x1" complete_nodeset="0x1"/>
        <object type="PU" os_index="11" cpuset="0x800" complete_cpuset="0x800" nodeset="0x1" complete_nodeset="0x1"/>
      </object>
      <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0207 [15b3:1021] [15b3:0041] 00"/>
      <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0207 [15b3:1021] [15b3:0041] 00"/>
      <object type="PCIDev" pci_busid="0000:12:00.0" pci_type="0207 [15b3:1021] [15b3:0041] 00"/>
      <object type="PCIDev" pci_busid="0000:13:00.0" pci_type="0207 [15b3:1021] [15b3:0041] 00"/>
    </object>
    <object type="Package" os_index="1" cpuset="0xf0f0" complete_cpuset="0xf0f0" nodeset="0x2" complete_nodeset="0x2">
      <object type="NUMANode" os_index="1" cpuset="0xf0f0" complete_cpuset="0xf0f0" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="Core" os_index="4" cpuset="0x1010" complete_cpuset="0x1010" nodeset="0x2" complete_nodeset="0x2">
        <object type="PU" os_index="4" cpuset="0x10" complete_cpuset="0x10" nodeset="0x2" complete_nodeset="0x2"/>
        <object type="PU" os_index="12" cpuset="0x1000" complete_cpuset="0x1000" nodeset="0x2" complete_nodeset="0x2"/>
      </object>
      <object type="Core" os_index="5" cpuset="0x2020" complete_cpuset="0x2020" nodeset="0x2" complete_nodeset="0x2">
        <object type="PU" os_index="5" cpuset="0x20" complete_cpuset="0x20" nodeset="0x2" complete_nodeset="0x2"/>
        <object type="PU" os_index="13" cpuset="0x2000" complete_cpuset="0x2000" nodeset="0x2" complete_nodeset="0x2"/>
      </object>
      <object type="Core" os_index="6" cpuset="0x4040" complete_cpuset="0x4040" nodeset="0x2" complete_nodeset="0x2">
        <object type="PU" os_index="6" cpuset="0x40" complete_cpuset="0x40" nodeset="0x2" complete_nodeset="0x2"/>
        <object type="PU" os_index="14" cpuset="0x4000" complete_cpuset="0x4000" nodeset="0x2" complete_nodeset="0x2"/>
      </object>
      <object type="Core" os_index="7" cpuset="0x8080" complete_cpuset="0x8080" nodeset="0x2" complete_nodeset="0x2">
        <object type="PU" os_index="7" cpuset="0x80" complete_cpuset="0x80" nodeset="0x2" complete_nodeset="0x2"/>
        <object type="PU" os_index="15" cpuset="0x8000" complete_cpuset="0x8000" nodeset="0x2" complete_nodeset="0x2"/>
      </object>
      <object type="PCIDev" pci_busid="0000:90:00.0" pci_type="0207 [15b3:1021] [15b3:0041] 00"/>
      <object type="PCIDev" pci_busid="0000:91:00.0" pci_type="0207 [15b3:1021] [15b3:0041] 00"/>
      <object type="PCIDev" pci_busid="0000:92:00.0" pci_type="0207 [15b3:1021] [15b3:0041] 00"/>
      <object type="PCIDev" pci_busid="0000:93:00.0" pci_type="0207 [15b3:1021] [15b3:0041] 00"/>
    </object>
  </object>
</topology>
