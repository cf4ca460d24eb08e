# RB_VERBS: rdma-core, and which of its newer calls exist. Each has a fallback in the source.
AC_DEFUN([RB_VERBS], [
  AC_CHECK_HEADER([infiniband/verbs.h], [AC_CHECK_LIB([ibverbs], [ibv_open_device], [:])])
  AS_IF([test "$ac_cv_lib_ibverbs_ibv_open_device" != yes],
    [RB_MISSING([libibverbs], [libibverbs-dev], [rdma-core-devel])])
  AC_CHECK_HEADER([rdma/rdma_cma.h],
    [AC_CHECK_LIB([rdmacm], [rdma_create_qp_ex], [:], [], [-libverbs])])
  AS_IF([test "$ac_cv_lib_rdmacm_rdma_create_qp_ex" != yes],
    [RB_MISSING([librdmacm], [librdmacm-dev], [rdma-core-devel])])
  AC_SUBST([VERBS_LIBS], ["-lrdmacm -libverbs"])

  AC_CHECK_DECLS([ibv_wr_start, ibv_alloc_td, ibv_query_gid_ex, ibv_query_qp_data_in_order, ibv_reg_dmabuf_mr,
                  IBV_ACCESS_RELAXED_ORDERING, IBV_QPF_GRH_REQUIRED, RDMA_OPTION_ID_ACK_TIMEOUT],
    [], [], [[#include <infiniband/verbs.h>
              #include <rdma/rdma_cma.h>]])
  AC_CHECK_MEMBERS([struct ibv_port_attr.active_speed_ex], [], [],
    [[#include <infiniband/verbs.h>]])
])
