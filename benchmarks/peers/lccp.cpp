// PCL's LCCP as one C function, for `lccp.py`.

#include <pcl/point_types.h>
#include <pcl/segmentation/lccp_segmentation.h>
#include <pcl/segmentation/supervoxel_clustering.h>

#include <chrono>
#include <cstdint>
#include <map>

using Point = pcl::PointXYZRGBA;

// These were tuned on OSD's learning stills.
constexpr float VOXEL = 0.005f;  // metres
constexpr float SEED = 0.02f;    // metres
constexpr float CONCAVITY_TOLERANCE = 10.0f;  // degrees
constexpr unsigned COMMON_NEIGHBOURS = 0;     // k
constexpr bool SANITY_CHECK = true;           // Without it, objects merge with the table.
constexpr unsigned FEWEST_SUPERVOXELS = 3;
// The others are as in PCL's own example.
constexpr float COLOR_IMPORTANCE = 0.0f, SPATIAL_IMPORTANCE = 1.0f, NORMAL_IMPORTANCE = 4.0f;
constexpr float SMOOTHNESS = 0.1f;

// Labels `count` points (x, y, z) by segment. Returns the seconds that PCL took, without the copying.
extern "C" double segment(const float* points, int count, std::uint32_t* labels) {
  auto cloud = pcl::make_shared<pcl::PointCloud<Point>>(count, 1);
  for (int i = 0; i < count; ++i) {
    (*cloud)[i].getVector3fMap() = Eigen::Vector3f(points + 3 * i);
  }
  const auto start = std::chrono::steady_clock::now();

  pcl::SupervoxelClustering<Point> clustering(VOXEL, SEED);
  clustering.setUseSingleCameraTransform(false);
  clustering.setColorImportance(COLOR_IMPORTANCE);
  clustering.setSpatialImportance(SPATIAL_IMPORTANCE);
  clustering.setNormalImportance(NORMAL_IMPORTANCE);
  clustering.setInputCloud(cloud);
  std::map<std::uint32_t, pcl::Supervoxel<Point>::Ptr> supervoxels;
  clustering.extract(supervoxels);
  std::multimap<std::uint32_t, std::uint32_t> adjacency;
  clustering.getSupervoxelAdjacency(adjacency);

  pcl::LCCPSegmentation<Point> lccp;
  lccp.setConcavityToleranceThreshold(CONCAVITY_TOLERANCE);
  lccp.setSmoothnessCheck(true, VOXEL, SEED, SMOOTHNESS);
  lccp.setSanityCheck(SANITY_CHECK);
  lccp.setMinSegmentSize(FEWEST_SUPERVOXELS);
  lccp.setKFactor(COMMON_NEIGHBOURS);
  lccp.setInputSupervoxels(supervoxels, adjacency);
  lccp.segment();
  const auto labelled = clustering.getLabeledCloud();
  lccp.relabelCloud(*labelled);

  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  for (int i = 0; i < count; ++i) {
    labels[i] = (*labelled)[i].label;
  }
  return seconds.count();
}
