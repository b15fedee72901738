"""A real control plane, a mock AWS account and a stand-in kubelet, on loopback, to drive dovetail as a black box."""
