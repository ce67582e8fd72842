#include "parser/msprof/enums.h"

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "parser/io/text.h"

namespace opblame::parser::msprof {
namespace {

// In the order of Enum. Names count up from 0, or from the last "NUMBER=".
constexpr std::array<const char*, 11> kNames = {
    "5000=runtime,5500=communication,6000=aicpu,10000=node,15000=model,20000=acl,20500=msproftx,"
    "25000=pta,30000=pytorch",

    "AI_CORE,AI_CPU,AI_VECTOR_CORE,WRITE_BACK,MIX_AIC,MIX_AIV,FFTS_PLUS,DSA_SQE,DVPP,COMMUNICATION,"
    "FUSION,INVALID",

    "AI_CORE,AI_CPU,AIV_SQE,PLACE_HOLDER_SQE,EVENT_RECORD_SQE,EVENT_WAIT_SQE,NOTIFY_RECORD_SQE,"
    "NOTIFY_WAIT_SQE,WRITE_VALUE_SQE,VQ6_SQE,TOF_SQE,SDMA_SQE,VPC_SQE,JPEGE_SQE,JPEGD_SQE,DSA_SQE,"
    "ROCCE_SQE,PCIE_DMA_SQE,HOST_CPU_SQE,CDQM_SQE,C_CORE_SQE",

    "AIC,AIV,3=Notify Wait,Notify Record,Write Value,MIX_AIC,MIX_AIV,SDMA,Data Context,"
    "Invalidate Data Context,Writeback Data Context,AI_CPU,Load Context,15=DSA",

    "FLOAT,FLOAT16,INT8,INT32,UINT8,6=INT16,UINT16,UINT32,INT64,UINT64,DOUBLE,BOOL,STRING,"
    "DUAL_SUB_INT8,DUAL_SUB_UINT8,COMPLEX64,COMPLEX128,QINT8,QINT16,QINT32,QUINT8,QUINT16,RESOURCE,"
    "STRING_REF,DUAL,DT_VARIANT,DT_BF16,DT_UNDEFINED,DT_INT4,DT_UINT1,DT_INT2,DT_UINT2,"
    "DT_COMPLEX32,DT_HIFLOAT8,DT_FLOAT8_E5M2,DT_FLOAT8_E4M3FN,DT_FLOAT8_E8M0,DT_FLOAT6_E3M2,"
    "DT_FLOAT6_E2M3,DT_FLOAT4_E2M1,DT_FLOAT4_E1M2,DT_MAX,229=NUMBER_TYPE_BEGIN_,BOOL_,INT_,INT8_,"
    "INT16_,INT32_,INT64_,UINT_,UINT8_,UINT16_,UINT32_,UINT64_,FLOAT_,FLOAT16_,FLOAT32_,FLOAT64_,"
    "COMPLEX_,NUMBER_TYPE_END_,4294967295=UNDEFINED",

    "NCHW,NHWC,ND,NC1HWC0,FRACTAL_Z,NC1C0HWPAD,NHWC1C0,FSR_NCHW,FRACTAL_DECONV,C1HWNC0,"
    "FRACTAL_DECONV_TRANSPOSE,FRACTAL_DECONV_SP_STRIDE_TRANS,NC1HWC0_C04,FRACTAL_Z_C04,CHWN,"
    "FRACTAL_DECONV_SP_STRIDE8_TRANS,HWCN,NC1KHKWHWC0,BN_WEIGHT,FILTER_HWCK,"
    "HASHTABLE_LOOKUP_LOOKUPS,HASHTABLE_LOOKUP_KEYS,HASHTABLE_LOOKUP_VALUE,HASHTABLE_LOOKUP_OUTPUT,"
    "HASHTABLE_LOOKUP_HITS,C1HWNCoC0,MD,NDHWC,FRACTAL_ZZ,FRACTAL_NZ,NCDHW,DHWCN,NDC1HWC0,"
    "FRACTAL_Z_3D,CN,NC,DHWNC,FRACTAL_Z_3D_TRANSPOSE,FRACTAL_ZN_LSTM,FRACTAL_Z_G,RESERVED,ALL,NULL,"
    "ND_RNN_BIAS,FRACTAL_ZN_RNN,END,47=NCL,FRACTAL_Z_WINO,C1HWC0,FRACTAL_NZ_C0_16,FRACTAL_NZ_C0_32,"
    "FRACTAL_NZ_C0_2,FRACTAL_NZ_C0_4,FRACTAL_NZ_C0_8,END,200=UNKNOWN_,DEFAULT_,NC1KHKWHWC0_,ND_,"
    "NCHW_,NHWC_,HWCN_,NC1HWC0_,FRAC_Z_,C1HWNCOC0_,FRAC_NZ_,NC1HWC0_C04_,FRACTAL_Z_C04_,NDHWC_,"
    "FRACTAL_ZN_LSTM_,FRACTAL_ZN_RNN_,ND_RNN_BIAS_,NDC1HWC0_,NCDHW_,FRACTAL_Z_3D_,DHWNC_,DHWCN_,"
    "255=MAX,4294967295=UNDEFINED",

    "host to host,host to device,device to host,device to device,managed memory,"
    "addr device to device,host to device ex,device to host ex",

    "INT8,INT16,INT32,FP16,FP32,INT64,UINT64,UINT8,UINT16,UINT32,FP64,BFP16,INT128,14=HIF8,FP8E4M3,"
    "FP8E5M2,FP8E8M0,255=RESERVED,4294967295=INVALID_TYPE",

    "ON_CHIP,HCCS,PCIE,ROCE,SIO,HCCS_SW,STANDARD_ROCE,UB,UBoE,255=RESERVED,4294967295=INVALID_TYPE",

    "SDMA,RDMA,LOCAL,UB,ROCE,255=RESERVED,4294967295=INVALID_TYPE",

    "RDMA_SEND_NOTIFY,RDMA_SEND_PAYLOAD,255=RESERVED,4294967295=INVALID_TYPE",
};

std::vector<EnumValue> ParseValues(const char* list) {
  std::vector<EnumValue> values;
  uint32_t number = 0;
  for (const std::string& item : std::vector<std::string>(absl::StrSplit(list, ','))) {
    const size_t equals = item.find('=');
    number = ParseNumber<uint32_t>(item.substr(0, equals)).value_or(number);
    values.push_back({number++, item.substr(equals + 1)});
  }
  return values;
}

std::string FormatName(uint32_t word) {
  if (word == kNone) return NameOf(Enum::kFormat, word);
  const uint32_t sub_format = word >> 8 & 0xFFFF;
  return NameOf(Enum::kFormat, word & 0xFF) +
         (sub_format != 0 ? fmt::format(":{}", sub_format) : "");
}

}  // namespace

std::span<const EnumValue> ValuesOf(Enum kind) {
  static const auto* const tables = [] {
    auto* parsed = new std::array<std::vector<EnumValue>, kNames.size()>;
    std::ranges::transform(kNames, parsed->begin(), ParseValues);
    return parsed;
  }();
  return (*tables)[static_cast<size_t>(kind)];
}

std::string NameOf(Enum kind, uint32_t number) {
  const std::span<const EnumValue> values = ValuesOf(kind);
  const auto found = std::ranges::lower_bound(values, number, {}, &EnumValue::number);
  return found != values.end() && found->number == number ? found->name : std::to_string(number);
}

std::optional<TensorText> DescribeTensors(std::span<const Tensor> tensors, bool outputs) {
  std::optional<TensorText> text;
  for (const Tensor& tensor : tensors) {
    if (tensor.direction != (outputs ? 1 : 0)) continue;
    const std::string_view separator = text ? ";" : "";
    if (!text) text.emplace();
    const auto* const dims_end = std::ranges::find(tensor.dims, 0);
    text->shapes += fmt::format("{}{}", separator, fmt::join(tensor.dims.begin(), dims_end, ","));
    text->data_types.append(separator).append(NameOf(Enum::kDataType, tensor.data_type));
    text->formats.append(separator).append(FormatName(tensor.format));
  }
  return text;
}

}  // namespace opblame::parser::msprof
