<!--
  Humble's FollowPath has no error codes, so a tree cannot tell a takeover from a closed door. This one
  therefore moves the robot only through Scout: it never spins, backs up or falls back on Nav2's controller.
  Acknowledging a long path takes Python more than the stock 20 ms.
-->
<root main_tree_to_execute="Scout">
  <BehaviorTree ID="Scout">
    <RecoveryNode number_of_retries="4">
      <PipelineSequence>
        <RateController hz="1.0">
          <RecoveryNode number_of_retries="1">
            <ComputePathToPose goal="{goal}" path="{path}" planner_id="GridBased"/>
            <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
          </RecoveryNode>
        </RateController>
        <FollowPath name="Scout" server_name="scout/follow_path" server_timeout="1000" path="{path}"/>
      </PipelineSequence>
      <ReactiveFallback>
        <GoalUpdated/>
        <Wait wait_duration="2"/>
      </ReactiveFallback>
    </RecoveryNode>
  </BehaviorTree>
</root>
