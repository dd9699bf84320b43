<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>scout_learn</name>
  <version>0.3.0</version>
  <description>Learns a driving policy, dynamics and a blocked-corridor detector from a robot's own rosbags.</description>
  <maintainer email="maintainers@scout-learn.invalid">Scout maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>python3-setuptools</buildtool_depend>
  <buildtool_depend>python3-venv</buildtool_depend>

  <!-- What scout_learn.core needs. Ubuntu lacks some of the other libraries, so docker/build.sh takes
       them all from pyproject.toml. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-transforms3d</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
