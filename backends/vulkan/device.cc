#include "backends/vulkan/device.h"

#include <unistd.h>

namespace lutra::vulkan {

namespace {

constexpr const char* kAndroidExtensions[] = {
    VK_ANDROID_EXTERNAL_MEMORY_ANDROID_HARDWARE_BUFFER_EXTENSION_NAME,
    VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};

auto half_features() {
  return make<VkPhysicalDeviceShaderFloat16Int8FeaturesKHR>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES_KHR);
}

auto dot_features() {
  return make<VkPhysicalDeviceShaderIntegerDotProductFeaturesKHR>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES_KHR);
}

auto yuv_features() {
  return make<VkPhysicalDeviceSamplerYcbcrConversionFeatures>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SAMPLER_YCBCR_CONVERSION_FEATURES);
}

int merit_of(const VkPhysicalDeviceProperties& properties) {
  if (properties.apiVersion < VK_API_VERSION_1_1) return 0;
  if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 3;
  return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 2;
}

}  // namespace

Status Device::claim_driver() {
  static constinit std::atomic<pid_t> owner{0};
  pid_t before = 0;
  if (owner.compare_exchange_strong(before, getpid()) || before == getpid()) return {};
  return unsupported("the process has forked since it opened Vulkan");
}

Result<std::unique_ptr<Device>> Device::open(const Purpose& purpose) {
  LUTRA_TRY(claim_driver());
  auto device = std::make_unique<Device>();
  LUTRA_ASSIGN(device->instance_, device->api_.open(purpose.version));
  LUTRA_TRY(device->choose_adapter(purpose));
  LUTRA_TRY(purpose.enable != nullptr ? purpose.enable(*device) : device->connect_for_shaders());
  watch_for_exit();
  return device;
}

Result<std::unique_ptr<Device>> Device::adopt(const VulkanDevice& given) {
  if (given.instance == nullptr || given.physical_device == nullptr || given.device == nullptr ||
      given.queue == nullptr) {
    return invalid("a Vulkan device needs an instance, a physical device, a device and a queue");
  }
  LUTRA_TRY(claim_driver());
  auto device = std::make_unique<Device>();
  device->is_adopted_ = true;
  device->adapter_ = given.physical_device;
  device->device_ = given.device;
  device->queue_ = given.queue;
  device->queue_family_ = given.queue_family;
  if (given.queue_mutex != nullptr) device->queue_mutex_ = given.queue_mutex;
  const Api& vk = device->api_;
  LUTRA_TRY(device->api_.load(given.instance));
  vk.vkGetPhysicalDeviceProperties(given.physical_device, &device->properties_);
  vk.vkGetPhysicalDeviceMemoryProperties(given.physical_device, &device->memory_);
  const auto families = list_all<VkQueueFamilyProperties>([&](auto... list) {
    vk.vkGetPhysicalDeviceQueueFamilyProperties(given.physical_device, list...);
  });
  if (given.queue_family >= families.size() ||
      (families[given.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) {
    return invalid("queue family ", given.queue_family, " cannot compute");
  }
  device->timestamp_bits_ = families[given.queue_family].timestampValidBits;
  LUTRA_TRY(device->find_traits());
  device->traits_.multiplies_halves &= given.shader_float16;
  device->traits_.has_dot_products &= given.shader_integer_dot_product;
  device->traits_.samples_yuv &= given.sampler_ycbcr_conversion;
  watch_for_exit();
  return device;
}

Device::~Device() {
  if (is_adopted_ || is_exiting()) return;
  if (device_ != nullptr) api_.vkDestroyDevice(device_, nullptr);
  if (instance_ != nullptr) api_.vkDestroyInstance(instance_, nullptr);
}

bool Device::find_queue_family(VkPhysicalDevice adapter, VkQueueFlags flags) {
  const auto families = list_all<VkQueueFamilyProperties>(
      [&](auto... list) { api_.vkGetPhysicalDeviceQueueFamilyProperties(adapter, list...); });
  const auto found = std::ranges::find_if(families, [&](const VkQueueFamilyProperties& family) {
    return (family.queueFlags & flags) == flags;
  });
  if (found == families.end()) return false;
  queue_family_ = found - families.begin();
  timestamp_bits_ = found->timestampValidBits;
  return true;
}

Status Device::choose_adapter(const Purpose& purpose) {
  const auto adapters = list_all<VkPhysicalDevice>(
      [&](auto... list) { api_.vkEnumeratePhysicalDevices(instance_, list...); });
  for (VkPhysicalDevice adapter : adapters) {
    if (adapter == nullptr) continue;
    VkPhysicalDeviceProperties properties{};
    api_.vkGetPhysicalDeviceProperties(adapter, &properties);
    if (merit_of(properties) <= merit_of(properties_)) continue;
    if (properties.apiVersion < purpose.version) continue;
    if (!purpose.extension.empty() && !has_extension(adapter, purpose.extension)) continue;
    if (!find_queue_family(adapter, purpose.queue)) continue;
    adapter_ = adapter;
    properties_ = properties;
  }
  if (adapter_ == nullptr) {
    if (!purpose.extension.empty()) return unsupported("no GPU has ", purpose.extension);
    return unsupported("no GPU has Vulkan 1.1");
  }
  api_.vkGetPhysicalDeviceMemoryProperties(adapter_, &memory_);
  return {};
}

bool Device::has_extension(VkPhysicalDevice adapter, std::string_view name) const {
  const auto extensions = list_all<VkExtensionProperties>(
      [&](auto... list) { api_.vkEnumerateDeviceExtensionProperties(adapter, nullptr, list...); });
  return std::ranges::any_of(
      extensions, [&](const VkExtensionProperties& each) { return each.extensionName == name; });
}

VkPhysicalDeviceFeatures Device::query_features(void* features) const {
  auto all = make<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  all.pNext = features;
  api_.vkGetPhysicalDeviceFeatures2(adapter_, &all);
  return all.features;
}

void Device::query_properties(void* properties) const {
  auto all = make<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  all.pNext = properties;
  api_.vkGetPhysicalDeviceProperties2(adapter_, &all);
}

VkFormatFeatureFlags Device::features_of(VkFormat format) const {
  VkFormatProperties properties{};
  api_.vkGetPhysicalDeviceFormatProperties(adapter_, format, &properties);
  return properties.optimalTilingFeatures;
}

Status Device::find_traits() {
  traits_ = {.tunings = Tuning::for_vendor(properties_.vendorID),
             .max_buffer_bytes = properties_.limits.maxStorageBufferRange,
             .max_texels = properties_.limits.maxTexelBufferElements,
             .filter_bits = properties_.limits.subTexelPrecisionBits};
  auto floats = make<VkPhysicalDeviceFloatControlsPropertiesKHR>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES_KHR);
  if (has_extension(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME)) query_properties(&floats);
  if (floats.shaderSignedZeroInfNanPreserveFloat32 != VK_TRUE) {
    return unsupported("this GPU's driver does not promise to keep NaN and infinity");
  }

  auto halves = half_features();
  if (has_extension(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME)) query_features(&halves);
  traits_.multiplies_halves =
      halves.shaderFloat16 == VK_TRUE && floats.shaderSignedZeroInfNanPreserveFloat16 == VK_TRUE;

  auto dots = dot_features();
  auto speeds = make<VkPhysicalDeviceShaderIntegerDotProductPropertiesKHR>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES_KHR);
  if (has_extension(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME)) {
    query_features(&dots);
    query_properties(&speeds);
  }
  traits_.has_dot_products = dots.shaderIntegerDotProduct == VK_TRUE &&
                             speeds.integerDotProduct4x8BitPackedSignedAccelerated == VK_TRUE;

  auto yuv = yuv_features();
  query_features(&yuv);
  traits_.samples_yuv = yuv.samplerYcbcrConversion == VK_TRUE;
  return {};
}

bool Device::has_android_extensions() const {
  if (!std::ranges::all_of(kAndroidExtensions,
                           [&](const char* name) { return has_extension(name); })) {
    return false;
  }
  const VkPhysicalDeviceExternalSemaphoreInfo sync_files{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO, nullptr,
      VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT};
  auto support =
      make<VkExternalSemaphoreProperties>(VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES);
  api_.vkGetPhysicalDeviceExternalSemaphoreProperties(adapter_, &sync_files, &support);
  constexpr VkExternalSemaphoreFeatureFlags kBothWays =
      VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT;
  return (support.externalSemaphoreFeatures & kBothWays) == kBothWays;
}

Status Device::connect_for_shaders() {
  LUTRA_TRY(find_traits());
  std::vector<const char*> extensions{VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME};
  void* features = nullptr;
  const auto enable = [&](const char* extension, auto& feature, VkBool32& flag) {
    if (extension != nullptr) extensions.push_back(extension);
    feature.pNext = std::exchange(features, &feature);
    flag = VK_TRUE;
  };
  auto halves = half_features();
  auto dots = dot_features();
  auto yuv = yuv_features();
  if (traits_.multiplies_halves) {
    enable(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, halves, halves.shaderFloat16);
  }
  if (traits_.has_dot_products) {
    enable(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, dots, dots.shaderIntegerDotProduct);
  }
  if (traits_.samples_yuv) enable(nullptr, yuv, yuv.samplerYcbcrConversion);
  traits_.imports_hardware_buffers = has_android_extensions();
  if (traits_.imports_hardware_buffers) {
    extensions.insert(extensions.end(), std::begin(kAndroidExtensions),
                      std::end(kAndroidExtensions));
  }
  LUTRA_TRY(connect(extensions, features));
  if (traits_.imports_hardware_buffers) api_.load_for_android(device_);
  return {};
}

Status Device::connect(std::span<const char* const> extensions, const void* features) {
  const float priority = 0.5F;
  auto queue = make<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue.queueFamilyIndex = queue_family_;
  queue.queueCount = 1;
  queue.pQueuePriorities = &priority;
  auto request = make<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  request.queueCreateInfoCount = 1;
  request.pQueueCreateInfos = &queue;
  request.pNext = features;
  request.enabledExtensionCount = extensions.size();
  request.ppEnabledExtensionNames = extensions.data();
  VkDevice device = nullptr;
  LUTRA_TRY(check(api_.vkCreateDevice(adapter_, &request, nullptr, &device), "open the GPU"));
  device_ = device;
  api_.vkGetDeviceQueue(device_, queue_family_, 0, &queue_);
  return {};
}

Status Device::check_work(VkResult result, std::string_view action) const {
  if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
  return check(result, action);
}

Status Device::submit(VkCommandBuffer commands, VkFence fence, VulkanSemaphore wait_for,
                      VulkanSemaphore signal) const {
  constexpr VkPipelineStageFlags kEveryStage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const uint32_t waits = wait_for.semaphore != VK_NULL_HANDLE ? 1 : 0;
  const uint32_t signals = signal.semaphore != VK_NULL_HANDLE ? 1 : 0;
  const VkTimelineSemaphoreSubmitInfoKHR values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO_KHR,
      nullptr,
      waits,
      &wait_for.value,
      signals,
      &signal.value};
  const VkSubmitInfo work{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          (wait_for.value | signal.value) != 0 ? &values : nullptr,
                          waits,
                          &wait_for.semaphore,
                          &kEveryStage,
                          commands != nullptr ? 1U : 0U,
                          &commands,
                          signals,
                          &signal.semaphore};
  const std::lock_guard lock(*queue_mutex_);
  return check_work(api_.vkQueueSubmit(queue_, 1, &work, fence), "submit work");
}

Status Device::wait(VkFence fence) const {
  // Work that hangs is ended by the driver, and then the device is lost.
  const VkResult result = api_.vkWaitForFences(device_, 1, &fence, VK_TRUE, UINT64_MAX);
  // A driver makes more globals for its first work, by when a global executor exists.
  if (!has_worked_.exchange(true)) watch_for_exit();
  return check_work(result, "run");
}

void Device::wait_until_idle() const {
  const std::lock_guard lock(*queue_mutex_);
  if (api_.vkQueueWaitIdle(queue_) == VK_ERROR_DEVICE_LOST) is_lost_ = true;
}

}  // namespace lutra::vulkan
