package ai.lutra.sample

import ai.lutra.Backend
import ai.lutra.ColorTable
import ai.lutra.Images
import android.graphics.ImageFormat
import android.graphics.PixelFormat
import android.hardware.HardwareBuffer
import android.media.ImageReader
import android.media.ImageWriter
import android.os.Build
import android.os.Handler
import android.util.Size
import android.view.Surface
import java.io.File

/**
 * Grades the frames that a camera sends to [input], and draws them upright on a screen's Surface.
 * From Android 13 the pixels stay on the GPU. Create it and close it on the handler's thread.
 */
class Grader(
    cube: ByteArray,
    cache: File,
    size: Size,
    private val degrees: Int,
    screen: Surface,
    handler: Handler,
) : AutoCloseable {
    private val executor = ColorTable.parseCube(cube).use { table ->
        table.toProgram().use { program ->
            program.executor().backends(Backend.vulkan(cache)).build()
        }
    }

    // The CPU's usage lets it take over where there is no Vulkan.
    private val reader = ImageReader.newInstance(
        size.width,
        size.height,
        ImageFormat.YUV_420_888,
        FRAMES,
        HardwareBuffer.USAGE_GPU_SAMPLED_IMAGE or HardwareBuffer.USAGE_CPU_READ_OFTEN,
    )

    private val writer = if (Build.VERSION.SDK_INT >= Build.VERSION_CODES.TIRAMISU) {
        ImageWriter.Builder(screen)
            .setMaxImages(FRAMES)
            .setImageFormat(PixelFormat.RGBA_8888)
            .setUsage(HardwareBuffer.USAGE_GPU_COLOR_OUTPUT or HardwareBuffer.USAGE_CPU_WRITE_OFTEN)
            .build()
    } else {
        ImageWriter.newInstance(screen, FRAMES, PixelFormat.RGBA_8888)
    }

    val input: Surface
        get() = reader.surface

    init {
        reader.setOnImageAvailableListener({ drawLatest() }, handler)
    }

    private fun drawLatest() {
        reader.acquireLatestImage()?.use { frame ->
            val target = writer.dequeueInputImage()
            executor.draw(Images.of(frame, degrees), Images.of(target, 0))
            writer.queueInputImage(target)
        }
    }

    /** Stops drawing, for when the screen has gone and the camera has not stopped yet. */
    fun stop() {
        reader.setOnImageAvailableListener(null, null)
        writer.close()
    }

    override fun close() {
        stop()
        reader.close()
        executor.close()
    }

    private companion object {
        const val FRAMES = 3
    }
}
