"""A scenario as a Gazebo world, with BARN's floor, physics and Jackal.

The robot's figures are those of jackal_description (melodic) with a UST-10.
"""

import cmath

BEAMS, HALF_VIEW, RANGE_MIN, RANGE_MAX, LIDAR_X, LIDAR_Z = 720, 2.35619, 0.1, 30.0, 0.055, 0.2414
_WALL = 0.05  # m thick


def world_of(scenario):
    """People are left out. The rest is one model, which Gazebo steps far faster than hundreds."""
    shapes = [
        (complex(x, y), 0, f"<cylinder><radius>{radius}</radius><length>1</length></cylinder>")
        for x, y, radius in scenario.circles
    ]
    for start, end in scenario.walls.astype(float).view(complex):
        length, heading = cmath.polar(end - start)
        centre = (start + end) / 2 - 1j * cmath.rect(_WALL / 2, heading)  # a wall is seen from its left
        shapes.append((centre, heading, f"<box><size>{length} {_WALL} 1</size></box>"))
    obstacles = "".join(
        f"<collision name='{index}'><pose>{centre.real} {centre.imag} 0 0 0 {heading}</pose>"
        f"<geometry>{shape}</geometry></collision>"
        for index, (centre, heading, shape) in enumerate(shapes)
    )
    return f"""<sdf version='1.6'><world name='default'>
    <physics type='ode'><max_step_size>0.001</max_step_size>
      <real_time_update_rate>0</real_time_update_rate></physics>
    <model name='floor'><static>1</static><link name='link'><collision name='plane'>
      <geometry><plane><normal>0 0 1</normal><size>100 100</size></plane></geometry>
      <surface><friction><ode><mu>100</mu><mu2>50</mu2></ode></friction></surface></collision></link></model>
    <model name='obstacles'><static>1</static><link name='link'>{obstacles}</link></model>
    {_jackal(*scenario.start)}
    <plugin name='bridge' filename='libbridge.so'/></world></sdf>"""


def _wheel(name, x, y):
    return f"""
    <link name='{name}_wheel'><pose>{x} {y} 0.0345 0 0 0</pose>
      <inertial><mass>0.477</mass>
        <inertia><ixx>0.0013</ixx><iyy>0.0024</iyy><izz>0.0013</izz></inertia></inertial>
      <collision name='tyre'><pose>0 0 0 1.5707963 0 0</pose>
        <geometry><cylinder><radius>0.098</radius><length>0.04</length></cylinder></geometry>
        <surface><contact><ode><kp>1e7</kp><kd>1</kd></ode></contact>
          <friction><ode><mu>0.5</mu><mu2>0.5</mu2><fdir1>1 0 0</fdir1></ode></friction></surface>
      </collision></link>
    <joint name='{name}' type='revolute'><parent>base_link</parent><child>{name}_wheel</child>
      <axis><xyz>0 1 0</xyz></axis></joint>"""


def _jackal(x, y, heading):
    wheels = "".join(
        _wheel(f"{end}_{side}", ahead, left)
        for end, ahead in (("front", 0.131), ("rear", -0.131))
        for side, left in (("left", 0.187795), ("right", -0.187795))
    )
    return f"""
    <model name='jackal'><pose>{x} {y} 0.0635 0 0 {heading}</pose>
    <link name='base_link'>
      <inertial><pose>0.014683 0.001875 0.077881 0 0 0</pose><mass>17.624</mass>
        <inertia><ixx>0.34805</ixx><ixy>-0.000711332</ixy><ixz>0.00866463</ixz>
          <iyy>0.42861</iyy><iyz>-0.000540415</iyz><izz>0.452376</izz></inertia></inertial>
      <collision name='chassis'><pose>0 0 0.092 0 0 0</pose>
        <geometry><box><size>0.42 0.31 0.184</size></box></geometry></collision>
      <sensor name='front_laser' type='ray'><pose>{LIDAR_X} 0 {LIDAR_Z} 0 0 0</pose>
        <always_on>false</always_on>
        <ray><scan><horizontal><samples>{BEAMS}</samples><resolution>1</resolution>
            <min_angle>{-HALF_VIEW}</min_angle><max_angle>{HALF_VIEW}</max_angle></horizontal></scan>
          <range><min>{RANGE_MIN}</min><max>{RANGE_MAX}</max><resolution>0.01</resolution></range>
          <noise><type>gaussian</type><mean>0</mean><stddev>0.001</stddev></noise></ray></sensor>
    </link>{wheels}</model>"""
