"""Who is where: bodies, faces and hands, from MediaPipe's landmark networks."""
