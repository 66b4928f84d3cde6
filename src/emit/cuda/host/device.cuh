// An attribute of the current device. If CUDA cannot tell, the launch that follows reports why.
template <cudaDeviceAttr ATTRIBUTE> inline Size device_attribute(int otherwise) {
    static thread_local int known_device = -1, value;
    int device;
    if (cudaGetDevice(&device) != cudaSuccess) return otherwise;
    if (device != known_device && cudaDeviceGetAttribute(&value, ATTRIBUTE, device) != cudaSuccess) return otherwise;
    known_device = device;
    return value;
}
inline Size multiprocessors() { return device_attribute<cudaDevAttrMultiProcessorCount>(1); }
inline Size threads_per_multiprocessor() { return device_attribute<cudaDevAttrMaxThreadsPerMultiProcessor>(1024); }
