"""What people use today: OpenCV for the mask, Open3D for the mesh, faiss for vector quantisation."""

import cv2
import faiss
import fast_simplification
import numpy as np
import open3d as o3d

o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)

CAMERA_POSITION = np.zeros(3)
POISSON_TRIMS = (0.002, 0.003, 0.005, 0.01)  # metres from the nearest point; the best counts


def opencv_mask(color):
    """The usual YCrCb box (Chai and Ngan), opened once."""
    mask = cv2.inRange(cv2.cvtColor(color, cv2.COLOR_RGB2YCrCb), (0, 133, 77), (255, 173, 127))
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))


def open3d_cloud(frame, mask, farthest=1000.0):
    height, width = mask.shape
    camera = frame.camera
    intrinsics = o3d.camera.PinholeCameraIntrinsic(width, height, camera.fx, camera.fy, camera.cx, camera.cy)
    depth = cv2.copyTo(frame.depth, mask.view(np.uint8))
    pair = o3d.geometry.RGBDImage.create_from_color_and_depth(
        o3d.geometry.Image(frame.color), o3d.geometry.Image(depth), 1.0, farthest, convert_rgb_to_intensity=False
    )
    return o3d.geometry.PointCloud.create_from_rgbd_image(pair, intrinsics)


def grid_mesh(frame, mask, step, farthest=1000.0):
    """Two triangles for each square of every nth pixel, as PCL's OrganizedFastMesh. Vertices, faces and colours."""
    cells, camera = np.s_[step // 2 :: step, step // 2 :: step], frame.camera
    z = frame.depth[cells]
    is_point = (mask[cells] > 0) & (z > 0) & (z < farthest)
    rows, columns = np.nonzero(is_point)
    depths, numbers = z[is_point], np.cumsum(is_point, dtype=np.int32).reshape(z.shape) - 1
    x, y = (columns * step + step // 2 - camera.cx) / camera.fx, (rows * step + step // 2 - camera.cy) / camera.fy
    corners, faces = (np.s_[:-1, :-1], np.s_[1:, :-1], np.s_[:-1, 1:], np.s_[1:, 1:]), []
    for a, b, c in (corners[:3], corners[:0:-1]):
        whole = is_point[a] & is_point[b] & is_point[c]
        faces.append(np.column_stack([numbers[a][whole], numbers[b][whole], numbers[c][whole]]))
    faces = np.concatenate(faces)
    first, second, third = depths[faces.T]
    jump = np.maximum(np.maximum(first, second), third) - np.minimum(np.minimum(first, second), third)
    is_whole = jump < 0.008 + 4 * step / camera.fx * first
    return np.column_stack([x * depths, y * depths, depths]), faces[is_whole], frame.color[cells][is_point]


def decimated(vertices, faces, colors, count):
    """To about so many vertices, by quadric error. Their colours are not carried over, which favours it."""
    kept = min(count / max(len(vertices), 1), 1)
    return *fast_simplification.simplify(vertices, faces, target_reduction=1 - kept), colors


def as_open3d(vertices, faces, _colors):
    return o3d.geometry.TriangleMesh(o3d.utility.Vector3dVector(vertices), o3d.utility.Vector3iVector(faces))


def plain_cloud(points):
    return o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points.astype(float)))


def voxel_size_for(cloud, vertices):
    """The voxel that leaves this many points. Benchmarks find it outside the timed part."""
    low, high = 1e-4, 1.0
    for _ in range(16):
        size = np.sqrt(low * high)
        low, high = (size, high) if len(cloud.voxel_down_sample(size).points) > vertices else (low, size)
    return high


def _with_normals(cloud, neighbours):
    cloud.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(neighbours))
    cloud.orient_normals_towards_camera_location(CAMERA_POSITION)
    return cloud


def ball_pivoting(cloud, voxel, is_closed=False):
    if len(cloud.points) < 3:
        return o3d.geometry.TriangleMesh()
    radii = o3d.utility.DoubleVector([voxel, 2 * voxel])
    thinned = _with_normals(cloud.voxel_down_sample(voxel), 12)
    if is_closed:
        thinned.orient_normals_consistent_tangent_plane(12)
    return o3d.geometry.TriangleMesh.create_from_point_cloud_ball_pivoting(thinned, radii)


def poisson(cloud, vertices):
    """Poisson's surface at cells of about 4 mm or finer, trimmed in several ways and decimated to `vertices`."""
    cloud = _with_normals(o3d.geometry.PointCloud(cloud), 30)
    depth = int(np.clip(np.ceil(np.log2(np.ptp(cloud.points, axis=0).max() / 0.004)), 8, 10))
    full, _ = o3d.geometry.TriangleMesh.create_from_point_cloud_poisson(cloud, depth=depth)
    gaps = np.asarray(o3d.geometry.PointCloud(full.vertices).compute_point_cloud_distance(cloud))
    for trim in POISSON_TRIMS:
        trimmed = o3d.geometry.TriangleMesh(full)
        trimmed.remove_vertices_by_mask(gaps > trim)
        if len(trimmed.triangles):
            yield _decimated(trimmed, vertices)


def _decimated(full, vertices):
    faces, tries = 1.7 * vertices, []
    for _ in range(5):
        tries.append(full.simplify_quadric_decimation(int(faces) + 1).remove_unreferenced_vertices())
        faces *= vertices / max(len(tries[-1].vertices), vertices / 2)
    return min(tries, key=lambda mesh: abs(len(mesh.vertices) - vertices))


def without_outliers(cloud):
    return cloud.remove_statistical_outlier(20, 1.0)[0]


def faiss_centres(points, count):
    kmeans = faiss.Kmeans(points.shape[1], count, niter=10, min_points_per_centroid=1)
    kmeans.train(points)
    return kmeans.centroids
