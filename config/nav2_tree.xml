<!--
  For Jazzy and Kilted. It plans once a second and recovers as Nav2's default tree does, but offers each
  path to Scout first. Only Scout's answer "in shadow", 101, passes the path on to Nav2's own controller:
  after a takeover, nothing drives. Acknowledging a long path takes Python more than the stock 20 ms.
-->
<root BTCPP_format="4" main_tree_to_execute="Scout">
  <BehaviorTree ID="Scout">
    <RecoveryNode number_of_retries="6">
      <PipelineSequence>
        <RateController hz="1.0">
          <RecoveryNode number_of_retries="1">
            <ComputePathToPose goal="{goal}" path="{path}" planner_id="GridBased" error_code_id="{compute_path_error_code}"/>
            <Sequence>
              <WouldAPlannerRecoveryHelp error_code="{compute_path_error_code}"/>
              <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
            </Sequence>
          </RecoveryNode>
        </RateController>
        <RecoveryNode number_of_retries="1">
          <Fallback>
            <FollowPath name="Scout" server_name="scout/follow_path" server_timeout="1000" path="{path}" error_code_id="{follow_path_error_code}"/>
            <Sequence>
              <AreErrorCodesPresent error_code="{follow_path_error_code}" error_codes_to_check="101"/>
              <FollowPath name="Nav2" path="{path}" controller_id="FollowPath" error_code_id="{follow_path_error_code}"/>
            </Sequence>
          </Fallback>
          <Sequence>
            <WouldAControllerRecoveryHelp error_code="{follow_path_error_code}"/>
            <ClearEntireCostmap service_name="local_costmap/clear_entirely_local_costmap"/>
          </Sequence>
        </RecoveryNode>
      </PipelineSequence>
      <Sequence>
        <Fallback>
          <WouldAControllerRecoveryHelp error_code="{follow_path_error_code}"/>
          <WouldAPlannerRecoveryHelp error_code="{compute_path_error_code}"/>
        </Fallback>
        <ReactiveFallback>
          <GoalUpdated/>
          <RoundRobin>
            <Sequence>
              <ClearEntireCostmap service_name="local_costmap/clear_entirely_local_costmap"/>
              <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
            </Sequence>
            <Spin spin_dist="1.57"/>
            <Wait wait_duration="5.0"/>
            <BackUp backup_dist="0.30" backup_speed="0.15"/>
          </RoundRobin>
        </ReactiveFallback>
      </Sequence>
    </RecoveryNode>
  </BehaviorTree>
</root>
