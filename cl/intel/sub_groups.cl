// Intel's runtimes choose the size of a sub-group unless they are told, and say who is in which.

#define SUB_GROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(SUB_GROUP)))
#define OWN_LANE get_sub_group_local_id()
#define OWN_SUB_GROUP get_sub_group_id()
