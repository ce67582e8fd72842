// The names are those of PyTorch, cuBLAS, FBGEMM and ROCm kernels, with fewer arguments.
#include "service/report/views/kernel_names.h"

#include <gtest/gtest.h>

namespace opblame::views {
namespace {

TEST(ShortKernelName, LeavesShortAndPlainNamesWhole) {
  for (const char* name :
       {"", "ampere_sgemm_128x64_nn", "ncclKernel_AllReduce_RING_LL_Sum_float(ncclWorkElem)",
        "triton_red_fused__to_copy_add_embedding_mean_mul_native_layer_norm_pow_rsqrt_0",
        "my_library::an_operator_on_the_cpu_with_a_name_that_goes_on_and_on"})
    EXPECT_EQ(ShortKernelName(name), name);
}

TEST(ShortKernelName, FindsTheFunctorBehindPyTorchsWrappers) {
  EXPECT_EQ(ShortKernelName("void at::native::vectorized_elementwise_kernel<4, "
                            "at::native::AUnaryFunctor<c10::BFloat16, float, "
                            "at::native::binary_internal::MulFunctor<float> > >(int)"),
            "vectorized_elementwise_kernel<…MulFunctor…>");
  EXPECT_EQ(ShortKernelName("void at::native::(anonymous namespace)::multi_tensor_apply_kernel<"
                            "at::native::(anonymous namespace)::TensorListMetadata<2>, "
                            "at::native::(anonymous namespace)::CopyFunctor<int, 2> >(int)"),
            "multi_tensor_apply_kernel<…CopyFunctor…>");
  EXPECT_EQ(ShortKernelName("void at::native::elementwise_kernel<128, 2, "
                            "at::native::gpu_kernel_impl<at::native::tanh_kernel_cuda("
                            "at::TensorIteratorBase&)::{lambda()#2}> >(int)"),
            "elementwise_kernel<…tanh_kernel_cuda…>");
}

TEST(ShortKernelName, TypesKeywordsAndCastsSayNothing) {
  EXPECT_EQ(ShortKernelName("void fbgemm_gpu::permute_indices_weights_kernel<false, int, "
                            "decltype(nullptr)>(int, decltype(nullptr) const*, Accessor)"),
            "permute_indices_weights_kernel<…>");
  EXPECT_EQ(ShortKernelName("void paged_attention_kernel<0, __hip_bfloat16, "
                            "(vllm::Fp8KVCacheDataType)0, ck_tile::ComposedAttention<0u> >(int)"),
            "paged_attention_kernel<…ComposedAttention…>");
}

TEST(ShortKernelName, DropsTheReturnTypeAndTheParameters) {
  EXPECT_EQ(ShortKernelName("std::enable_if<!(false), void>::type internal::gemvx::kernel<int, "
                            "true, 7, cublasGemvParams<float const> >(float)"),
            "kernel<…cublasGemvParams…>");
  EXPECT_EQ(ShortKernelName("find_long_segments(at::GenericPackedTensorAccessor<int, 1ul>, int)"),
            "find_long_segments(…)");
}

TEST(ShortKernelName, FindsTheFunctionInAMangledName) {
  EXPECT_EQ(ShortKernelName("_ZN2ck16tensor_operation6device12_GLOBAL__N_119kernel_grouped_conv"
                            "INS_12GridwiseGemmEEEv"),
            "…kernel_grouped_conv…");
  EXPECT_EQ(ShortKernelName("_Z7softmax14SoftmaxOptions" + std::string(40, 'i')), "…softmax…");
}

TEST(ShortKernelName, KeepsTheStartOfATensileNameOrOfABrokenMangledOne) {
  const std::string tensile = "Cijk_Alik_Bljk_BBS_BH_Bias_HA_S_SAV_UserArgs_MT16x32x512";
  EXPECT_EQ(ShortKernelName(tensile + "_MI16x16x1_SN"), tensile + "…");
  EXPECT_EQ(ShortKernelName("_ZN999" + std::string(60, 'x')),
            "_ZN999" + std::string(50, 'x') + "…");
}

}  // namespace
}  // namespace opblame::views
